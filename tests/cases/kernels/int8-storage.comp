// The block is 34 bytes, so every other one starts in mid-word. y[i] = scale * q, with no feature.
#version 450
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require
layout(local_size_x = 32) in;
struct Block { float16_t scale; int8_t q[32]; };
layout(binding = 0) readonly buffer A { Block blocks[]; };
layout(binding = 1) writeonly buffer Y { float y[]; };
void main() {
    uint b = gl_WorkGroupID.x;
    y[gl_GlobalInvocationID.x] = float(blocks[b].scale) * float(int(blocks[b].q[gl_LocalInvocationID.x]));
}
