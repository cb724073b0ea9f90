// The format is r8unorm, with the feature texture-formats-tier1.
#version 450
layout(local_size_x=1) in;
layout(binding=0,r8) uniform writeonly image2D i;
void main(){ imageStore(i,ivec2(0),vec4(1)); }
