// Whole workgroups return before a barrier. The first n each reverse their 64 values.
#version 450
layout(local_size_x=64) in;
layout(binding=0) buffer O { float o[]; };
layout(push_constant) uniform P { uint n; };
shared float s[64];
void main(){ if (gl_WorkGroupID.x >= n) return; s[gl_LocalInvocationIndex]=o[gl_GlobalInvocationID.x]; barrier(); o[gl_GlobalInvocationID.x]=s[63u-gl_LocalInvocationIndex]; }
