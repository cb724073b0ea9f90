// A float atomic is a compare-exchange loop on the bits. total grows by 64.
#version 450
#extension GL_EXT_shader_atomic_float : require
layout(local_size_x = 64) in;
layout(binding = 0) buffer B { float total; };
void main() { atomicAdd(total, 1.0); }
