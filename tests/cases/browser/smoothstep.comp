// WGSL forbids equal constant edges. In SPIR-V only the value is undefined.
#version 450
layout(local_size_x=1) in;
layout(binding=0) buffer O { float f; uint u; int i; float g; };
void main(){ f=smoothstep(0.5,0.5,f); }
