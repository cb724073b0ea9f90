// The bounds hold the lane's offset, yet every invocation makes the same number of turns. Each step
// reverses 64 values.
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer B { float data[]; };
layout(push_constant) uniform P { uint steps; };
shared float t[64];
void main() {
    uint i = gl_LocalInvocationID.x;
    for (uint at = i; at < steps * 64 + i; at += 64) {
        t[i] = data[at];
        barrier();
        data[at] = t[63 - i];
        barrier();
    }
}
