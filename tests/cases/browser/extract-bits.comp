// WGSL forbids a constant offset + count > 32, even in code that never runs.
#version 450
layout(local_size_x=1) in;
layout(binding=0) buffer O { float f; uint u; int i; float g; };
void main(){ if(u==77) u=bitfieldExtract(u,24,16); }
