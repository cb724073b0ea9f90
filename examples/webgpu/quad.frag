#version 450
// WebGPU has neither combined samplers nor push constants.
layout(binding = 1) uniform sampler2D colors;
layout(binding = 2) uniform sampler2D mask;
layout(push_constant) uniform Draw { vec4 tint; } draw;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

float coverage(sampler2D source) { return texture(source, uv.yx).r; }

void main() { color = texture(colors, uv) * draw.tint * coverage(mask); }
