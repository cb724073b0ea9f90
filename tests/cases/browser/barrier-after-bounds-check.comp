// Invocations past the end return before a barrier, which Vulkan defines when the count is a
// multiple of 64. Each 64 values within the count are reversed.
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { float v[]; };
layout(binding = 1) uniform Limits { uint count; };
shared float tile[64];
void main() {
    if (gl_GlobalInvocationID.x >= count) return;
    tile[gl_LocalInvocationIndex] = v[gl_GlobalInvocationID.x];
    barrier();
    v[gl_GlobalInvocationID.x] = tile[63 - gl_LocalInvocationIndex];
}
