// Bytes, 16-bit integers and subgroups together. sum is that of a[i] + b[i] over some subgroup.
// Without the feature subgroups, that is the only cause of the refusal.
#version 450
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 64) in;
layout(binding = 0) buffer B { uint8_t a[64]; uint16_t b[64]; uint sum; };
void main() { uint i = gl_LocalInvocationID.x; sum = subgroupAdd(uint(a[i]) + uint(b[i])); }
