// The access is read_write, with the feature texture-formats-tier2.
#version 450
layout(local_size_x=1) in;
layout(binding=0,rgba8) uniform image2D i;
void main(){ imageStore(i,ivec2(0),imageLoad(i,ivec2(0))*0.5); }
