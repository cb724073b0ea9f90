#version 450
// One triangle that covers the target. The mat2 has a stride of 16, which WebGPU lacks.
layout(std140, binding = 0) uniform View { mat2 transform; vec2 shift; } view;
layout(push_constant) uniform Draw { vec4 tint; float scale; } draw;
layout(location = 0) out vec2 uv;

void main() {
    vec2 position = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 4.0 - 1.0;
    uv = view.transform * position * draw.scale + view.shift;
    gl_Position = vec4(position, 0.0, 1.0);
}
