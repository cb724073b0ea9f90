// It needs the feature subgroups. sums[s] is the sum of subgroup s.
#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) writeonly buffer Y { float sums[]; };
void main() {
    float s = subgroupAdd(x[gl_LocalInvocationID.x]);
    if (gl_SubgroupInvocationID == 0) sums[gl_SubgroupID] = s;
}
