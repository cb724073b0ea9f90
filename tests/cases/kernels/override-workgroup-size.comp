// Id 0 sizes the workgroup and its array, and stays an override. Set to 64, data[0..63] is reversed.
#version 450
layout(constant_id = 0) const uint N = 32;
layout(local_size_x_id = 0) in;
layout(binding = 0) buffer B { float data[]; };
shared float t[N];
void main() {
    uint i = gl_LocalInvocationID.x;
    t[i] = data[i];
    barrier();
    data[i] = t[N - 1 - i];
}
