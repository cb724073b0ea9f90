#version 460

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in uvec2 joints;
layout(location = 3) in vec2 weights;
layout(location = 0) out vec3 world_normal;
layout(location = 1) flat out uint instance;

layout(binding = 0) uniform Camera { mat4 view_projection; } camera;
layout(binding = 1) readonly buffer Skeleton { mat4 bones[]; } skeleton;

void main() {
    mat4 skin = skeleton.bones[joints.x] * weights.x + skeleton.bones[joints.y] * weights.y;
    world_normal = normalize((skin * vec4(normal, 0.0)).xyz);
    instance = gl_InstanceIndex;
    gl_Position = camera.view_projection * skin * vec4(position, 1.0);
}
