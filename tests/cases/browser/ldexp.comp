// WGSL forbids a constant exponent > 128, even in code that never runs.
#version 450
layout(local_size_x=1) in;
layout(binding=0) buffer O { float f; uint u; int i; float g; };
void main(){ if(u==77) f=ldexp(f,200); }
