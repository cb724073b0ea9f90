"""What instructions read and write."""

from support.oracles import glsl

SOURCE = """
    layout(binding = 0) buffer B { uint count; };
    layout(binding = 1) uniform sampler2D picture;
    layout(binding = 2, r32f) uniform image2D canvas;
    layout(location = 0) in vec2 uv;
    layout(location = 0) out vec4 color;
    void main() {
        atomicAdd(count, 1);
        color = texture(picture, interpolateAtCentroid(uv)) * sin(uv.x);
        imageStore(canvas, ivec2(0), color);
        memoryBarrier();
        if (dFdx(uv.y) > 0) discard;
    }"""


def test_effects():
    module = glsl(SOURCE, "frag")
    [output] = module.variables("Output")
    [store] = module.find("OpStore")
    color = store.operand_definition(1)
    glsl_set = module.declare("OpExtInstImport", "GLSL.std.450")
    modf = store.insert_before("OpExtInst", glsl_set, "Modf", color, output, type=color.type)
    found = {one.form.name: one.effects for one in module.functions[0].instructions}
    expected = {
        "OpLoad": "reads",
        "OpStore": "writes",
        "OpAtomicIAdd": "reads writes is_atomic",
        "OpImageSampleImplicitLod": "reads is_derivative is_convergent",
        "OpImageWrite": "writes",
        "OpMemoryBarrier": "is_barrier",
        "OpDPdx": "is_derivative is_convergent",
        "OpKill": "discards",
        "OpAccessChain": "is_pure",
        "OpReturn": "",
        "Sin": "is_pure",
        "Modf": "writes",
        "InterpolateAtCentroid": "reads is_convergent",
    }
    for name, fields in expected.items():
        assert [key for key, value in found[name]._asdict().items() if value] == fields.split(), (
            name
        )
    assert modf.effects.writes == store.effects.writes == output
    assert found["InterpolateAtCentroid"].reads.name == "uv"
