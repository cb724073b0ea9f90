// The function keeps its name and takes values, and is called in a `for` loop.
#version 450
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;
float falloff(float x, float width) { return exp(-x * x / width); }
void main() {
    colour = vec4(0);
    for (int i = 1; i < 4; i++) colour += falloff(uv.x, float(i));
}
