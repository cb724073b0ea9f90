// An array of arrays of images.
// For Vulkan it becomes one array of 6, of which element 5 gets a white texel.
#version 450
layout(local_size_x = 1) in;
layout(binding = 0, rgba8) uniform writeonly image2D grid[2][3];
void main() { imageStore(grid[1][2], ivec2(0), vec4(1.0)); }
