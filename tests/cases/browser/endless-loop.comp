// WGSL forbids a loop with no exit, even in code that never runs.
#version 450
layout(local_size_x=1) in;
layout(binding=0) buffer O { uint u; };
void main(){ if(u==77) { for(;;){ u++; } } }
