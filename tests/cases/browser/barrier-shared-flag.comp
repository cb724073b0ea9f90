// A barrier under a value from workgroup memory. Word 1 becomes 1 unless word 0 is 0.
#version 450
layout(local_size_x=64) in;
layout(binding=0) buffer O { uint o[]; };
shared uint n;
void main(){ if(gl_LocalInvocationIndex==0) n=o[0]; barrier(); if(n>0){ barrier(); o[1]=1; } }
