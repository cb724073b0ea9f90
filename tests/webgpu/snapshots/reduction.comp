#version 460

layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { uint total; uint values[]; } data;
shared uint partial[8];

void main() {
    uint lane = gl_LocalInvocationID.x;
    uint sum = 0;
    for (uint i = lane; i < data.values.length(); i += 8) {
        sum += data.values[i];
    }
    partial[lane] = sum;
    barrier();
    uint stride = 4;
    while (stride > 0) {
        if (lane < stride) {
            partial[lane] += partial[lane + stride];
        }
        barrier();
        stride /= 2;
    }
    if (lane == 0) {
        data.total = partial[0];
    }
}
