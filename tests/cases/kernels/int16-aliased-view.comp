// One binding serves a view as bytes and one as 16-bit words. y[i] = bytes[i] + halves[i].
#version 450
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer A8 { uint8_t bytes[]; };
layout(binding = 0) readonly buffer A16 { uint16_t halves[]; };
layout(binding = 1) writeonly buffer Y { uint y[]; };
void main() { uint i = gl_GlobalInvocationID.x; y[i] = uint(bytes[i]) + uint(halves[i]); }
