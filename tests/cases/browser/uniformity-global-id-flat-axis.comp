// The workgroup is 1 deep, so gl_GlobalInvocationID.z is uniform. Each head's 64 values are
// reversed.
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer B { float data[]; };
layout(push_constant) uniform P { uint heads; };
shared float t[64];
void main() {
    uint h = gl_GlobalInvocationID.z, i = gl_LocalInvocationID.x;
    if (h >= heads) return;
    t[i] = data[h * 64 + i];
    barrier();
    data[h * 64 + i] = t[63 - i];
}
