// Multiplies rows of activations by a matrix of 4-bit weights, as a layer of a network does.
// A workgroup computes one element: results[token][row] = dot(weights[row], activations[token]).
#version 450
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require

const uint LANES = 32;
layout(local_size_x = LANES) in;

// 32 weights in 18 bytes, so every other block starts in the middle of a word.
// A weight is scale * (nibble - 8), and the low nibble of a byte comes first.
struct Block {
    float16_t scale;
    uint8_t pairs[16];
};

layout(binding = 0) readonly buffer Weights { Block blocks[]; } weights;
layout(binding = 1) readonly buffer Activations { vec2 pairs[]; } activations;
layout(binding = 2) writeonly buffer Results { float values[]; } results;
layout(push_constant) uniform Shape { uint rows; uint blocks_per_row; } shape;

shared float sums[LANES];

void main() {
    uint row = gl_WorkGroupID.x, token = gl_WorkGroupID.y, lane = gl_LocalInvocationID.x;
    if (row >= shape.rows) {
        return;
    }

    float sum = 0.0;
    for (uint at = lane; at < shape.blocks_per_row; at += LANES) {
        uint block = row * shape.blocks_per_row + at;
        uint first = (token * shape.blocks_per_row + at) * 16;
        float unscaled = 0.0;
        for (uint pair = 0; pair < 16; pair++) {
            uint bits = uint(weights.blocks[block].pairs[pair]);
            unscaled += dot(vec2(bits & 15, bits >> 4) - 8.0, activations.pairs[first + pair]);
        }
        sum += float(weights.blocks[block].scale) * unscaled;
    }

    sums[lane] = sum;
    for (uint distance = LANES / 2; distance > 0; distance /= 2) {
        barrier();
        if (lane < distance) {
            sums[lane] += sums[lane + distance];
        }
    }
    if (lane == 0) {
        results.values[token * shape.rows + row] = sums[0];
    }
}
