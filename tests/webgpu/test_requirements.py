"""The host's report comes from the model. naga, which reflects on its own, must agree."""

import re

import pytest

import spvkit
from spvkit.webgpu import Options, bind_group_layouts
from support import cases, chromium, corpus, oracles, webgpu

DECLARATION = re.compile(r"@group\((\d+)\) @binding\((\d+)\)\s+var(<[^>]*>)? \w+: ([^;]+);")
BUFFERS = {
    "<uniform>": "uniform",
    "<storage, read>": "read-only-storage",
    "<storage, read_write>": "storage",
}
ACCESSES = {"read-only": "read", "write-only": "write", "read-write": "read_write"}
TEXELS = {"float": "f32", "unfilterable-float": "f32", "sint": "i32", "uint": "u32"}
FEATURES = {
    "f16": "shader-f16",
    "clip_distances": "clip-distances",
    "dual_source_blending": "dual-source-blending",
    "primitive_index": "primitive-index",
    "subgroups": "subgroups",
}
FORMAT_FEATURES = ("bgra8unorm-storage", "texture-formats-tier1", "texture-formats-tier2")


def wgsl_type(resource):
    layout = resource.layout
    if resource.kind == "sampler":
        return "sampler_comparison" if layout["type"] == "comparison" else "sampler"
    dimension = layout["view_dimension"].replace("-", "_")
    if resource.kind == "storage_texture":
        return f"texture_storage_{dimension}<{layout['format']}, {ACCESSES[layout['access']]}>"
    shape = f"multisampled_{dimension}" if layout["multisampled"] else dimension
    texel = TEXELS.get(layout["sample_type"])
    return f"texture_{shape}<{texel}>" if texel else f"texture_depth_{shape}"


def assert_wgsl_agrees(module, host):
    """Compare the report with what the WGSL declares, which naga has read back."""
    text = spvkit.to_wgsl(module)
    declared = {
        ((int(group), int(binding)), BUFFERS.get(space, type))
        for group, binding, space, type in DECLARATION.findall(text)
    }
    reported = {
        (one.new, one.layout["type"] if one.kind == "buffer" else wgsl_type(one))
        for one in host.resources
    }
    assert reported <= declared
    enabled = sorted(FEATURES[one] for one in re.findall(r"enable (\w+);", text))
    for_formats = {name for name in FORMAT_FEATURES if re.search(chromium.FEATURES[name], text)}
    assert sorted([*enabled, *for_formats]) == [*host.features]


def test_the_wgsl_declares_what_is_reported_for_the_cases_and_the_corpus():
    paths = [(path, "vulkan1.2") for path in cases.paths("webgpu")]
    paths += [(entry.path, entry.env) for entry in corpus.webgpu_candidates()]
    compared = 0
    for path, env in paths:
        module = spvkit.load(path, env=env)
        try:
            host = spvkit.legalize(module, "webgpu", options=Options(wgsl_only=True)).host
        except spvkit.RefusalError:
            continue
        assert_wgsl_agrees(module, host)
        compared += 1
    assert compared > len(paths) // 2


@pytest.mark.parametrize(
    ("members", "size"),
    [
        ("vec3 x;", 16),
        ("vec4 head; float x[];", 32),
        ("float head; vec3 x[];", 32),
        ("vec4 head; Pair x;", 32),
        ("float head; mat3 x;", 64),
    ],
)
def test_a_binding_size_is_the_least_that_wgpu_takes(members, size):
    module = oracles.glsl(
        f"""struct Pair {{ vec2 a; float b; }};
        layout(binding = 0) buffer B {{ {members} }};
        void main() {{ x{"[0]" * ("[]" in members)} = x{"[1]" * ("[]" in members)}; }}""",
    )
    layout = bind_group_layouts(spvkit.legalize(module, "webgpu").host)
    buffer = layout[0][0]["buffer"]
    assert buffer["min_binding_size"] == size
    assert not webgpu.pipeline_complaint(module, layout=layout)
    buffer["min_binding_size"] -= 4
    assert webgpu.pipeline_complaint(module, layout=layout)


def test_a_sampler_that_only_accompanies_a_fetch_needs_no_binding():
    module = oracles.glsl(
        """layout(binding = 0) uniform texture2D image; layout(binding = 1) uniform sampler how;
        layout(location = 0) out vec4 color;
        void main() { color = texelFetch(sampler2D(image, how), ivec2(0), 0); }""",
        "frag",
    )
    host = spvkit.legalize(module, "webgpu").host
    assert [one.layout.get("sample_type") for one in host.resources] == ["unfilterable-float"]
    assert not webgpu.pipeline_complaint(module, layout=bind_group_layouts(host))


@pytest.mark.parametrize(
    ("stage", "source", "features"),
    [
        ("vert", "void main() { gl_Position = vec4(0); }", ()),
        ("vert", "void main() { gl_ClipDistance[0] = 1; }", ("clip-distances",)),
        (
            "frag",
            "layout(location = 0) out int id; void main() { id = gl_PrimitiveID; }",
            ("primitive-index",),
        ),
        (
            "frag",
            """layout(location = 0, index = 0) out vec4 a;
            layout(location = 0, index = 1) out vec4 b; void main() { a = b = vec4(1); }""",
            ("dual-source-blending",),
        ),
        (
            "comp",
            """#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
            layout(binding = 0) buffer B { float16_t x; }; void main() { x *= x; }""",
            ("shader-f16",),
        ),
    ],
)
def test_optional_features_are_named(stage, source, features):
    module = oracles.glsl(source, stage)
    host = spvkit.legalize(module, "webgpu").host
    assert host.features == features
    assert_wgsl_agrees(module, host)


def test_workgroup_memory_is_counted_as_wgsl_lays_it_out():
    module = oracles.glsl(
        """shared bool flags[5000]; shared vec3 point;
        void main() { flags[gl_LocalInvocationIndex] = point.x > 0; }""",
    )
    assert spvkit.legalize(module, "webgpu").host.limits == {
        "maxComputeWorkgroupStorageSize": 5000 * 4 + 16
    }


def test_the_report_is_the_same_without_naga():
    hosts = [
        spvkit.legalize(cases.load("webgpu/combined-image-sampler"), "webgpu", options=options).host
        for options in (Options(), Options(skip_validation=True))
    ]
    assert hosts[0] == hosts[1]
