// Barriers in a loop bounded by overrides, which stay settable.
#version 450
layout(local_size_x = 64) in;
layout(constant_id = 0) const int KW = 3;
layout(constant_id = 1) const int KH = 3;
layout(binding = 0) buffer B { float data[]; };
shared float t[64];
void main() {
    uint i = gl_LocalInvocationID.x;
    for (int k = 0; k < KW * KH; k++) {
        t[i] = data[i];
        barrier();
        data[i] += t[63 - i] * float(k % KW);
        barrier();
    }
}
