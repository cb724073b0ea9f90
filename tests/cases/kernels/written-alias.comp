// Two writable views of binding 0 become one binding. With n = 6, floats 0..5 become 1.
#version 450
layout(local_size_x = 2) in;
layout(binding = 0) writeonly buffer S { float one[]; };
layout(binding = 0) writeonly buffer V { vec4 four[]; };
layout(push_constant) uniform P { uint n; };
void main() {
    uint i = gl_GlobalInvocationID.x;
    if (4 * i + 3 < n) four[i] = vec4(1);
    else for (uint k = 4 * i; k < n; k++) one[k] = 1;
}
