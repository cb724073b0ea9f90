#version 460

layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { uint turns; uint values[]; } data;
shared uint ring[8];

void main() {
    uint lane = gl_LocalInvocationID.x;
    // Every lane makes as many turns, but WGSL's analysis cannot know that.
    for (uint turn = lane / 8; turn < data.turns; turn++) {
        ring[lane] = data.values[lane];
        barrier();
        data.values[lane] = ring[(lane + 1) % 8];
        barrier();
    }
}
