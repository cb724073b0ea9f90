// Barriers in a loop bounded by a buffer that is writable but never written.
#version 450
layout(local_size_x=64) in;
layout(binding=0) buffer O { float o[]; };
layout(binding=1) buffer N { uint n; };
shared float s[64];
void main(){ for(uint i=0;i<n;i++){ s[gl_LocalInvocationIndex]=o[i]; barrier(); o[gl_GlobalInvocationID.x]+=s[63u-gl_LocalInvocationIndex]; barrier();} }
