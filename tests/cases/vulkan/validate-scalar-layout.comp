// Valid only under scalar block layout, which is a feature of the device. The targets keep it,
// and spirv-val takes it when it is given --scalar-block-layout.
#version 450
#extension GL_EXT_scalar_block_layout : require
layout(local_size_x=1) in;
layout(binding=0,scalar) buffer O { vec3 a[]; };
void main(){ a[1]=a[0]; }
