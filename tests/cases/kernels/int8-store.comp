// q[i] = int8(x[i]), with no neighbour lost although four invocations share each word.
#version 450
#extension GL_EXT_shader_8bit_storage : require
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) writeonly buffer Q { int8_t q[]; };
void main() { uint i = gl_GlobalInvocationID.x; q[i] = int8_t(int(clamp(x[i], -127.0, 127.0))); }
