// A barrier in a loop bounded by a global that nothing changes. 1 2 3 4 becomes 9 8 7 6.
#version 450
layout(local_size_x = 4) in;
layout(binding = 0) buffer B { int data[]; };
shared int tile[4];
int rounds = 2;
void main() {
  uint l = gl_LocalInvocationID.x;
  tile[l] = data[l];
  for (int k = 0; k < rounds; k++) {
    barrier();
    data[l] += tile[3u - l];
  }
}
