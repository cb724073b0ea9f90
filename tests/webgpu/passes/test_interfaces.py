"""Stage interfaces. Each pair is translated stage by stage, and drawn from SPIR-V and from WGSL."""

import struct

import pytest

import spvkit
from spvkit.passes import webgpu as passes
from spvkit.webgpu import Options, legalize_pipeline
from spvkit.webgpu.facts import Derived
from support import cases, oracles, webgpu
from support.binaries import pack, unpack
from support.cases import edited
from support.diagnostics import codes
from support.oracles import glsl
from support.promises import refusal, rewrite
from support.webgpu import render
from support.webgpu_target import forms, legalize

SIZE = 4
# One triangle that covers the target.
COVER = """vec2 at = vec2(gl_VertexIndex == 1 ? 3 : -1, gl_VertexIndex == 2 ? 3 : -1);
    gl_Position = vec4(at, 0.5, 1);"""
FLATTEN = passes.FlattenInterfaces()


def vertex(declarations="", body=""):
    return glsl(f"{declarations}\nvoid main() {{ {COVER} {body} }}", "vert")


def fragment(declarations="", body="color = vec4(1);"):
    source = f"{declarations}\nlayout(location = 0) out vec4 color; void main() {{ {body} }}"
    return glsl(source, "frag")


def drawn(first, second, *, options=None, **settings):
    """Return the pictures, which must be the same from SPIR-V and from WGSL."""
    for stage in (first, second):
        legalize(stage, **options or {})
    from_spirv, from_wgsl = (
        render(*pair, **settings) for pair in zip(forms(first), forms(second), strict=True)
    )
    assert from_spirv == from_wgsl
    return from_spirv


def assert_shows(picture, expected):
    """`expected` takes a pixel's center in WebGPU's clip space."""
    for row, texels in enumerate(picture):
        for column, texel in enumerate(texels):
            x, y = (column + 0.5) * 2 / SIZE - 1, 1 - (row + 0.5) * 2 / SIZE
            assert texel == pytest.approx(expected(x, y), abs=1e-4), (row, column)


def assert_uniform(picture, *texel):
    assert_shows(picture, lambda x, y: texel)


def test_a_block_meets_plain_variables():
    second = cases.load("webgpu/interface-block")
    rewrite(second, FLATTEN)
    first = vertex("layout(location = 0) out vec4 v;", "v = vec4(at, 2, 3);")
    assert_shows(drawn(first, second)[0], lambda x, y: (x, y, 2, 3))


def test_nested_aggregates_with_run_time_indices():
    block = """struct Inner { vec2 a[2]; mat2 m; };
        layout(location = 1) DIRECTION Block {
            Inner inner[2]; layout(location = 11) flat int pick; flat float provoked; } b;"""
    first = vertex(
        block.replace("DIRECTION", "out"),
        """for (int i = 0; i < 2; i++) for (int j = 0; j < 2; j++) {
            b.inner[i].a[j] = at * (1 + i * 2 + j); b.inner[i].m[j] = vec2(i, 10 * j) + at; }
        b.pick = 1; b.provoked = at.x;
        if (gl_VertexIndex == 1) return;
        b.inner[0].m[1].y += 0.0;""",
    )
    second = fragment(
        block.replace("DIRECTION", "in"),
        """Inner whole = b.inner[b.pick];
        color = vec4(whole.a[b.pick - 1], b.inner[0].m[b.pick].y, b.provoked);""",
    )
    for stage in (first, second):
        assert rewrite(stage, FLATTEN).changed
    assert_shows(drawn(first, second)[0], lambda x, y: (3 * x, 3 * y, 10 + y, -1))


def test_each_part_is_at_the_location_that_vulkan_gives_it():
    first = vertex(
        "struct S { float a; mat2 m; float b[2]; }; layout(location = 2) out S s;",
        "s = S(1, mat2(2, 3, 4, 5), float[](6, 7));",
    )
    second = fragment(
        """layout(location = 2) in float a; layout(location = 4) in vec2 column;
        layout(location = 6) in float last;""",
        "color = vec4(a, column, last);",
    )
    assert_uniform(drawn(first, second)[0], 1, 4, 5, 7)


def test_matrix_attributes_and_arrays_of_targets():
    first = vertex(
        "layout(location = 1) in mat2 m; layout(location = 0) out vec4 v;", "v = vec4(m);"
    )
    second = glsl(
        """layout(location = 0) in vec4 v; layout(location = 0) out vec4 colors[2];
        void main() { for (int i = 0; i < 2; i++) colors[i] = v * (i + 1); }""",
        "frag",
    )
    columns = {at: ("float32x2", struct.pack("<2f", at, at + 4) * 3) for at in (1, 2)}
    once, twice = drawn(first, second, attributes=columns, targets=("rgba32float",) * 2)
    assert_uniform(once, 1, 5, 2, 6)
    assert_uniform(twice, 2, 10, 4, 12)


def test_components_share_a_location():
    shared = """layout(location = 0, component = 3) D float c[2];
        layout(location = 2) flat D int i; layout(location = 2, component = 2) flat D uint u;"""
    first = vertex(
        shared.replace("D", "out") + "layout(location = 0) out vec2 a;",
        "a = at; c[0] = 5; c[1] = at.y; i = -3; u = 9;",
    )
    second = fragment(shared.replace("D", "in"), "color = vec4(c[0], c[1], i, u);")
    for stage in (first, second):
        rewrite(stage, FLATTEN)
    assert_shows(drawn(first, second)[0], lambda x, y: (5, y, -3, 9))


def test_flat_components_may_differ_in_type():
    shared = "layout(location = 1) flat D float f; layout(location = 2) flat D int i;"
    moved = ("OpDecorate %i Location 2", "OpDecorate %i Location 1\nOpDecorate %i Component 1")
    first = edited(vertex(shared.replace("D", "out"), "f = 0.25; i = -7;"), moved)
    second = edited(fragment(shared.replace("D", "in"), "color = vec4(f, i, 0, 0);"), moved)
    assert_uniform(drawn(first, second)[0], 0.25, -7, 0, 0)


def test_half_varyings_are_widened():
    shared = """#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
        layout(location = 0) D f16vec2 h;"""
    first = vertex(shared.replace(" D ", " out "), "h = f16vec2(at);")
    second = fragment(shared.replace(" D ", " in "), "color = vec2(h).xyxy;")
    rewrite(first, FLATTEN)
    assert_shows(drawn(first, second)[0], lambda x, y: (x, y, x, y))


def test_plain_interfaces_are_left_alone():
    module = fragment("layout(location = 0) flat in int i;", "color = vec4(i) + gl_FragCoord;")
    assert not spvkit.legalize(module, target="webgpu").changed


def test_interpolation_functions_are_refused():
    module = fragment("layout(location = 0) in vec4 v[2];", "color = interpolateAtCentroid(v[1]);")
    assert "interpolation at" in refusal(module, FLATTEN).message


def test_output_initializers():
    module = fragment(body="color.y = 2;")
    [color] = module.decorated("Location")
    color.replace("OpVariable", "Output", module.constant(color.type.element, (7, 8, 9, 10)))
    assert rewrite(module, passes.StoreInitializers()).changed
    assert_uniform(drawn(vertex(), module)[0], 7, 2, 9, 10)


def test_workgroup_initializers():
    module = glsl(
        """#extension GL_EXT_null_initializer : require
        layout(local_size_x = 32) in; layout(binding = 0) buffer B { uint words[]; };
        shared uint tile[32] = {};
        void main() { uint i = gl_LocalInvocationID.x;
            tile[i] += i + 1; barrier(); words[gl_GlobalInvocationID.x] = tile[31 - i]; }"""
    )
    assert rewrite(module, passes.StoreInitializers()).changed
    expected = list(range(32, 0, -1)) * 8
    assert list(oracles.execute(module, [0] * 256, groups=8)) == expected
    legalize(module)
    for code in forms(module):
        assert list(unpack(webgpu.execute(code, {0: bytes(1024)}, groups=8)[0])) == expected


def test_a_missing_position_is_added():
    module = glsl("layout(location = 0) out float v; void main() { v = 1; }", "vert")
    assert rewrite(module, passes.AddPosition()).changed
    legalize(module)
    assert [webgpu.pipeline_complaint(code) for code in forms(module)] == ["", ""]


@pytest.mark.parametrize("sign", [1, -1])
def test_y_is_flipped_on_every_return_path(sign):
    first = vertex(
        "layout(location = 0) out vec2 v;",
        "v = gl_Position.xy; if (gl_VertexIndex == 2) return; v = gl_Position.xy;",
    )
    second = fragment("layout(location = 0) in vec2 v;", "color = v.xyxy;")
    [picture] = drawn(first, second, options={"flip_y": sign < 0})
    oracles.assert_valid(first)
    assert_shows(picture, lambda x, y: (x, sign * y) * 2)


HOST_READER = (
    """#extension GL_EXT_multiview : require
    layout(binding = 0) uniform U { float scale; }; layout(location = 0) out vec4 v;""",
    "v = scale * vec4(gl_BaseVertex, gl_BaseInstance, gl_ViewIndex, gl_DrawID) + 1;",
)
SHOWS_V = ("layout(location = 0) in vec4 v;", "color = v;")


def test_host_values():
    first = vertex(*HOST_READER)
    report = rewrite(first, passes.SupplyHostValues())
    _, *supplied = report.passes[0].notes
    [(derived, [buffer])] = first.facts(Derived)
    assert derived.part == "host-values"
    assert buffer.decorations["Binding"] == (1,)
    offsets = {note.built_in: note.offset for note in supplied}
    assert offsets == {"BaseVertex": 0, "BaseInstance": 4, "ViewIndex": 8, "DrawIndex": 12}
    resources = {(0, 0): struct.pack("<4f", 2, 0, 0, 0), (0, 998): struct.pack("<4i", -3, 4, 5, 6)}
    assert_uniform(drawn(first, fragment(*SHOWS_V), resources=resources)[0], -5, 9, 11, 13)


def test_host_values_can_be_zero():
    first = vertex(*HOST_READER)
    assert codes(legalize(first, zero_host_values=True)) == [
        *["zero-host-value"] * 4,
        "y-direction",
    ]
    resources = {(0, 0): struct.pack("<4f", 2, 0, 0, 0)}
    assert_uniform(drawn(first, fragment(*SHOWS_V), resources=resources)[0], 1, 1, 1, 1)


@pytest.mark.parametrize(
    ("name", "values"), [("base-vertex", (5, 0, 0, 0)), ("view-index", (0, 0, 0, 0))]
)
def test_the_host_value_cases_place_a_point(name, values):
    # Lowered from the top edge, where the case puts it, and nudged into a pixel.
    text = cases.text(f"webgpu/{name}").replace(
        "%white = OpConstantComposite %v4float %float_1 %float_1 %float_1 %float_1",
        "%zero = OpConstant %float 0\n"
        "%white = OpConstantComposite %v4float %zero %zero %zero %float_1",
    )
    settings = {"size": (3, 1), "vertices": 1, "first_vertex": 5, "topology": "point-list"}
    first = spvkit.assemble(text, env="vulkan1.1")
    [[row]] = drawn(first, fragment(), resources={(0, 998): pack(values)}, **settings)
    assert [texel[0] for texel in row] == [0, 1, 0]
    unedited = cases.load(f"webgpu/{name}")
    assert "host-value" in codes(legalize(unedited))
    assert [webgpu.pipeline_complaint(code) for code in forms(unedited)] == ["", ""]


def test_point_size():
    first = glsl(
        f"""out gl_PerVertex {{ vec4 gl_Position; float gl_PointSize; }};
        layout(location = 0) out vec4 v;
        void main() {{ {COVER} gl_PointSize = 3; v = vec4(2); }}""",
        "vert",
    )
    report = rewrite(first, FLATTEN, passes.ReplaceBuiltIns())
    assert codes(report.passes[1].notes) == ["point-size"]
    assert_uniform(drawn(first, fragment(*SHOWS_V))[0], 2, 2, 2, 2)


def test_clip_distances_clip():
    first = vertex("", "gl_ClipDistance[0] = at.x; gl_ClipDistance[1] = at.y;")
    assert_shows(drawn(first, fragment())[0], lambda x, y: (float(x > 0 and y > 0),) * 4)


@pytest.mark.parametrize(
    ("name", "color"), [("PointCoord", (0.5,) * 4), ("HelperInvocation", (0,) * 4)]
)
def test_approximate_built_ins(name, color):
    module = fragment(body=f"color = vec2(gl_{name}).xyxy;")
    assert name in refusal(module, passes.ReplaceBuiltIns()).message
    assert rewrite(module, passes.ReplaceBuiltIns(approximate=True)).passes[0].notes
    assert_uniform(drawn(vertex(), module)[0], *color)


def test_cull_distance_is_refused_unless_approximated():
    module = vertex("", "gl_CullDistance[0] = 1;")
    assert "CullDistance" in refusal(module, FLATTEN, passes.ReplaceBuiltIns()).message
    assert codes(legalize(module, approximate=True)) == ["cull-distance", "y-direction"]


def test_sample_masks():
    second = fragment(
        body="color = vec4(gl_SampleMaskIn[0] < 16); gl_SampleMask[0] = gl_SampleMaskIn[0] & 5;"
    )
    spvkit.legalize(second.copy(), "webgpu", validate=True)
    [picture] = drawn(vertex(), second, samples=4, targets=("rgba16float",))
    assert_uniform(picture, 0.5, 0.5, 0.5, 0.5)


def test_a_signed_workgroup_count():
    module = spvkit.assemble(
        cases.shader(
            """%counts = OpLoad %ivec3 %groups
            %count = OpCompositeExtract %int %counts 1
            %bits = OpBitcast %uint %count
            OpStore %out %bits
            OpReturn""",
            annotations="OpDecorate %groups BuiltIn NumWorkgroups",
            declarations="""%int = OpTypeInt 32 1
            %ivec3 = OpTypeVector %int 3
            %input = OpTypePointer Input %ivec3
            %groups = OpVariable %input Input""",
        ).replace('"main"', '"main" %groups'),
        env="vulkan1.1",
    )
    assert rewrite(module, passes.ReplaceBuiltIns()).changed
    for code in forms(module):
        assert unpack(webgpu.execute(code, {0: bytes(8)}, groups=(1, 3, 1))[0])[1] == 3


def test_early_tests_ignore_the_written_depth():
    second = fragment("layout(early_fragment_tests) in;", "color = vec4(1); gl_FragDepth = 0.9;")
    assert codes(rewrite(second, passes.RemoveEarlyTests()).passes[0].notes) == ["late-tests"]
    color, depth = drawn(vertex(), second, depth=0.75)
    assert_uniform(color, 1, 1, 1, 1)
    assert_uniform(depth, 0.5)


def test_conservative_depth_is_only_a_promise():
    second = fragment(
        "layout(depth_greater) out float gl_FragDepth;", "color = vec4(1); gl_FragDepth = 0.625;"
    )
    assert rewrite(second, passes.RemoveEarlyTests()).changed
    assert_uniform(drawn(vertex(), second, depth=0.75)[1], 0.625)


@pytest.mark.parametrize(
    "effect", ["discard;", "n = 1;", "atomicAdd(n, 1);", "gl_SampleMask[0] = 1;"]
)
def test_early_tests_with_effects_are_refused(effect):
    module = fragment(
        f"""layout(early_fragment_tests) in; layout(binding = 0) buffer B {{ uint n; }};
        void act() {{ {effect} }}""",
        "act();",
    )
    assert "early fragment tests" in refusal(module, passes.RemoveEarlyTests()).message
    assert rewrite(module, passes.RemoveEarlyTests(approximate=True)).passes[0].notes


def test_entry_points_on_one_function():
    module = fragment("layout(location = 0) in vec2 v[2];", "color = vec4(v[1], v[0]);")
    module = edited(
        module, ("OpExecutionMode", 'OpEntryPoint Fragment %main "twin" %color %v\nOpExecutionMode')
    )
    assert rewrite(module, passes.SeparateEntryPoints()).changed
    first = vertex("layout(location = 0) out vec2 v[2];", "v[0] = at; v[1] = vec2(4);")
    for name in ("main", "twin"):
        [picture] = drawn(first, module, entry_points=("main", name))
        assert_shows(picture, lambda x, y: (4, 4, x, y))


def test_an_entry_point_that_lists_another_stage_s_variables():
    module = fragment(body="color = gl_FragCoord.zzww;")
    idle = module.add_function(module.get_type("Void"))
    idle.entry_block.append("OpReturn")
    module.add("OpEntryPoint", "Vertex", idle, "idle", *module.entry_points[0].interface)
    assert rewrite(module, passes.TrimInterfaces()).changed
    assert [len(entry.interface) for entry in module.entry_points] == [2, 0]
    assert_uniform(drawn(vertex(), module)[0], 0.5, 0.5, 1, 1)


@pytest.mark.parametrize("first_pass", [passes.TrimInterfaces(), FLATTEN, None])
def test_an_entry_point_that_lists_a_variable_twice(first_pass):
    module = fragment("layout(location = 0) in vec2 v[2];", "color = vec4(v[1], v[0]);")
    module = edited(module, ("%color %v", "%color %v %v %color"))
    oracles.assert_valid(module, "vulkan1.1")
    if first_pass:
        assert rewrite(module, first_pass).changed
    first = vertex("layout(location = 0) out vec2 v[2];", "v[0] = at; v[1] = vec2(4);")
    assert_shows(drawn(first, module)[0], lambda x, y: (4, 4, x, y))


def test_a_repeat_in_an_interface_that_needs_no_other_change():
    module = edited(fragment(), ('"main" %color', '"main" %color %color'))
    assert_uniform(drawn(vertex(), module)[0], 1, 1, 1, 1)


def test_sample_interpolation_is_reported_and_kept_in_wgsl():
    first = vertex("layout(location = 0) sample out float v;", "v = at.x;")
    # Half of each pixel's samples lie left of its center.
    second = fragment(
        "layout(location = 0) sample in float v;", "color = vec4(fract(v * 2) < 0.499);"
    )
    legalize(first)
    assert codes(legalize(second)) == ["sampling"]
    texts = map(spvkit.to_wgsl, (first, second))
    assert_uniform(render(*texts, samples=4, targets=("rgba16float",))[0], 0.5, 0.5, 0.5, 0.5)


def test_centroid_is_kept_in_wgsl():
    module = fragment("layout(location = 0) centroid in vec4 v[2];", "color = v[1];")
    assert codes(legalize(module)) == ["sampling"] * 2
    assert spvkit.to_wgsl(module).count("@interpolate(perspective, centroid)") == 2


def test_integers_are_flat_and_flat_varyings_are_not_sampled():
    first = vertex("layout(location = 0) centroid out int i;", "i = gl_VertexIndex + 5;")
    second = fragment("layout(location = 0) flat centroid in int i;", "color = vec4(i);")
    second = edited(second, ("OpDecorate %i Flat\n", ""))
    assert rewrite(second, passes.NormalizeInterpolation()).changed
    assert_uniform(drawn(first, second)[0], 5, 5, 5, 5)


def test_dual_source_blending():
    second = fragment(
        "layout(location = 0, index = 1) out vec4 factor;", "color = vec4(3); factor = vec4(0.5);"
    )
    assert rewrite(second, passes.PairBlendSources()).changed
    part = {"src_factor": "src1", "dst_factor": "zero", "operation": "add"}
    blend = {"color": part, "alpha": part}
    assert_uniform(drawn(vertex(), second, blend=blend, targets=("rgba16float",))[0], *[1.5] * 4)


def mismatched_stages():
    outputs = "layout(location = 0) out float a; layout(location = 1) flat out float b;"
    inputs = "layout(location = 0) flat in float a; layout(location = 1) in float b;"
    return vertex(outputs, "a = b = at.x;"), fragment(inputs, "color = vec4(a, b, 0, 0);")


def test_the_fragment_stage_of_a_pipeline_decides_the_interpolation():
    stages = mismatched_stages()
    legalize_pipeline(stages, validate=True)
    for pair in zip(*map(forms, stages), strict=True):
        assert_shows(render(*pair)[0], lambda x, y: (-1, x, 0, 0))


def test_the_files_of_a_pipeline_agree_on_interpolation(tmp_path):
    paths = [tmp_path / "first.spv", tmp_path / "second.spv"]
    for stage, path in zip(mismatched_stages(), paths, strict=True):
        stage.save(path)
    options = Options(pipelines=[paths])
    list(spvkit.translate(paths, tmp_path / "out", target="webgpu", options=options, jobs=1))
    results = [(tmp_path / "out" / path.name).read_bytes() for path in paths]
    assert_shows(render(*results)[0], lambda x, y: (-1, x, 0, 0))


def test_layer_is_zero_where_it_is_read_and_refused_where_it_is_written():
    second = fragment(body="color = vec4(gl_Layer + 2);")
    assert codes(rewrite(second, passes.ReplaceBuiltIns()).passes[0].notes) == ["layer"]
    assert_uniform(drawn(vertex(), second)[0], 2, 2, 2, 2)
    first = vertex("#extension GL_ARB_shader_viewport_layer_array : require", "gl_Layer = 1;")
    assert "output Layer" in refusal(first, passes.ReplaceBuiltIns()).message
