// No memory holds a byte here: it only unpacks a word. 0xFF017F80 gives (-128, 127, 1, -1).
#version 450
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
#extension GL_EXT_shader_explicit_arithmetic_types_int32 : require
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer X { int x[]; };
layout(binding = 1) writeonly buffer Y { vec4 y[]; };
void main() { uint i = gl_GlobalInvocationID.x; y[i] = vec4(unpack8(x[i])); }
