#version 460

layout(location = 0) in vec3 normal;
layout(location = 1) in vec2 uv;
layout(location = 0) out vec4 color;

layout(binding = 0) uniform Light { vec3 direction; float ambient; } light;
layout(binding = 1) uniform sampler2D albedo;

float lambert(vec3 surface, vec3 ray) {
    return max(dot(normalize(surface), -ray), 0.0);
}

float band(float brightness) {
    float level;
    if (brightness > 0.9) {
        level = 1.0;
    } else if (brightness > 0.5) {
        level = 0.7;
    } else if (brightness > 0.2) {
        level = 0.4;
    } else {
        level = light.ambient;
    }
    return level;
}

void main() {
    vec4 texel = texture(albedo, uv);
    if (texel.a < 0.5) {
        discard;
    }
    color = vec4(texel.rgb * band(lambert(normal, light.direction)), 1.0);
}
