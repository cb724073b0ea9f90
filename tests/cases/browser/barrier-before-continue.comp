// All invocations meet again at the loop's continue target. 1 2 3 4 becomes 10 10 10 10.
#version 450
layout(local_size_x = 4) in;
layout(binding = 0) buffer B { int data[]; };
shared int tile[4];
void main() {
  uint l = gl_LocalInvocationID.x;
  tile[l] = data[l];
  for (uint k = 2u; k > 0u; k >>= 1) {
    barrier();
    if (l >= k) continue;
    tile[l] += tile[l + k];
  }
  barrier();
  data[l] = tile[0];
}
