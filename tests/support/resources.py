"""Small GLSL shaders with resources."""

from support import oracles

OUT = "layout(binding = 0) buffer Out { uint words[]; };\n"


def shader(declarations, body, stage="comp", env="vulkan1.1"):
    return oracles.glsl(f"{declarations}\nvoid main() {{ {body} }}", stage, env)


def stages():
    array = "layout(binding = 0) uniform A { vec4 v; } list[2];"
    vertex = shader(array, "gl_Position = list[0].v + list[1].v;", "vert")
    more = "layout(binding = 1) uniform B { vec4 w; }; layout(location = 0) out vec4 color;"
    return vertex, shader(array + more, "color = list[1].v + w;", "frag")
