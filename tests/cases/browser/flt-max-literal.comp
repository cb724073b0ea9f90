// The shortest digits of FLT_MAX are above it, and so out of range in WGSL. data[0] becomes the
// greatest of data[1..4].
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer B { float data[]; };
void main() {
    float best = -3.402823466e+38;
    for (int i = 1; i < 5; i++) best = max(best, data[i]);
    data[0] = best;
}
