// 512 invocations exceed WebGPU's default limit, which the console says. data[0..511] is doubled.
#version 450
layout(local_size_x = 512) in;
layout(binding = 0) buffer B { float data[]; };
void main() { data[gl_GlobalInvocationID.x] *= 2; }
