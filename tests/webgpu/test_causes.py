"""A refusal has one diagnostic for each cause, and none for their consequences."""

import json

import pytest

import spvkit
from spvkit.webgpu import Options
from support import oracles
from support.command import spvkit_command

MANY = """#extension GL_EXT_nonuniform_qualifier : require
    #extension GL_ARB_shader_clock : require
    layout(location = 0) out vec4 c;
    layout(binding = 0) buffer B { double d[2]; int n; };
    layout(binding = 1) writeonly uniform image2D first;
    layout(binding = 2) writeonly uniform image2D second;
    layout(binding = 3, rg8) uniform image2D both;
    layout(binding = 4, r8) uniform image2D narrow;
    layout(binding = 5) uniform sampler2D many[];
    layout(binding = 6, rgba8) uniform image2D written;
    void main() {
        d[0] = d[1] * d[0] + clock2x32ARB().x + clock2x32ARB().y;
        c = vec4(gl_SamplePosition, gl_PointCoord) + gl_PrimitiveID;
        imageStore(first, ivec2(0), c);
        imageStore(second, ivec2(0), c);
        imageStore(both, ivec2(0), imageLoad(both, ivec2(0)));
        imageStore(narrow, ivec2(0), texture(many[n], vec2(0)));
        imageStore(written, textureQueryLod(many[0], c.xy).x > 0 ? ivec2(0) : ivec2(1), c);
    }"""
MANY_CAUSES = [
    "clocks",
    "64-bit floats",
    "SamplePosition",
    "PointCoord",
    "format of %first",
    "format of %second",
    "length of %many",
    "one rg8unorm image",
    "level of detail",
    "primitive-index",
    "texture-formats-tier1",
]


def shader(stage, text):
    return oracles.glslang(f"#version 460\n{text}", stage=stage, env="vulkan1.2")


def assert_causes(module, expected, **options):
    before = bytes(module)
    with pytest.raises(spvkit.RefusalError) as caught:
        spvkit.legalize(module, "webgpu", options=Options(**options))
    assert bytes(module) == before
    messages = [one.message for one in caught.value.diagnostics]
    assert len(messages) == len(expected), messages
    for words in expected:
        assert any(words in message for message in messages), (words, messages)
        assert words in str(caught.value)


@pytest.mark.parametrize("wgsl_only", [False, True])
def test_the_causes_of_all_passes_are_listed(wgsl_only):
    assert_causes(shader("frag", MANY), MANY_CAUSES, features=[], wgsl_only=wgsl_only)


@pytest.mark.parametrize(
    ("stage", "text", "expected"),
    [
        (
            "geom",
            """layout(points) in; layout(points, max_vertices = 1) out;
            layout(binding = 0) uniform U { double d; };
            void main() { gl_Layer = int(d); EmitVertex(); }""",
            ["geometry stages", "64-bit floats"],
        ),
        (
            "frag",
            """#extension GL_ARB_fragment_shader_interlock : require
            layout(pixel_interlock_ordered) in; layout(binding = 0) buffer B { int n; };
            void main() { beginInvocationInterlockARB(); n++; endInvocationInterlockARB(); }""",
            ["interlock"],
        ),
        (
            "frag",
            """layout(early_fragment_tests) in; layout(binding = 0) buffer B { double n; };
            void main() { n += 1; }""",
            ["early", "64-bit floats"],
        ),
        (
            "comp",
            """#extension GL_EXT_shader_explicit_arithmetic_types : require
            #extension GL_EXT_shader_atomic_int64 : require
            #extension GL_EXT_buffer_reference : require
            layout(buffer_reference) buffer R { uint8_t bytes[]; };
            layout(binding = 0) buffer B { uint64_t n; R r; float16_t h; };
            void main() { atomicAdd(n, r.bytes[0]); atomicMax(n, 2); h *= h; }""",
            ["atomics on 64-bit integers", "buffer addresses"],
        ),
        (
            "comp",
            """#extension GL_KHR_shader_subgroup_arithmetic : require
            layout(binding = 0) buffer B { double d; uint n; };
            void main() { subgroupBarrier(); d = subgroupAdd(n) + gl_SubgroupID; }""",
            ["64-bit floats", "subgroup in WGSL", "feature subgroups"],
        ),
    ],
)
def test_consequences_are_not_listed(stage, text, expected):
    assert_causes(shader(stage, text), expected, features=[])


def test_every_wrong_constant_is_listed_and_its_default_is_not_blamed():
    text = """layout(constant_id = 0) const int n = 0; layout(constant_id = 1) const bool b = false;
        layout(binding = 0) buffer B { double d; };
        void main() { float a[n + 1]; a[int(d)] = 1; d = b ? a[0] : 2; }"""
    expected = ["0.5 is not a value", "7 is not a value", "64-bit floats"]
    assert_causes(shader("comp", text), expected, constants={"0": 0.5, "1": 7})


def test_the_console_the_report_and_the_summary_have_every_cause(tmp_path):
    for name in "ab":
        shader("frag", MANY).save(tmp_path / f"{name}.spv")
    command = "translate a.spv b.spv -o out --target webgpu --features none --report - -j1"
    outcome = spvkit_command(*command.split(), cwd=tmp_path, status=1)
    errors, summary = outcome.stderr.split("failures by cause:\n")
    for line in outcome.stdout.splitlines():
        assert len(json.loads(line)["diagnostics"]) == len(MANY_CAUSES)
    assert errors.count("error: ") == 2 * len(MANY_CAUSES)
    rows = summary.splitlines()[:-1]
    # The two formats share a row.
    assert [row.split()[0] for row in rows] == ["2"] * (len(MANY_CAUSES) - 1)
    assert "missing-feature (texture-formats-tier1)" in summary
