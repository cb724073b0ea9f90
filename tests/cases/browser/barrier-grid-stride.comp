// Barriers in a loop whose bounds depend only on the workgroup.
#version 450
layout(local_size_x=64) in;
layout(binding=0) buffer O { float o[]; };
shared float s[64];
void main(){ for(uint g=gl_WorkGroupID.x; g<100u; g+=gl_NumWorkGroups.x){ s[gl_LocalInvocationIndex]=o[g]; barrier(); o[g*64u+gl_LocalInvocationIndex]=s[0]; barrier();} }
