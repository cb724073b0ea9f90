"""What changes a result is kept, reported or refused, and nothing else gets a note."""

import numpy as np
import pytest

import spvkit
from spvkit.webgpu import Options, _stored_report, passes
from support import oracles, promises
from support.webgpu_target import assert_same_everywhere, legalized, on_wgpu


def differences(module, **options):
    report = spvkit.legalize(module.copy(), "webgpu", options=Options(**options))
    notes = [note for one in report for note in one.notes]
    assert all(found in notes for found in report.host.differences)
    return [found.code for found in report.host.differences]


def glsl(source, stage, *extensions):
    enabled = "".join(f"#extension GL_{name} : require\n" for name in extensions)
    return oracles.glsl(enabled + source, stage)


def kernel(body):
    source = f"layout(binding = 0) buffer B {{ float v[8]; }}; void main() {{ {body} }}"
    return glsl(source, "comp", "EXT_shader_explicit_arithmetic_types_float16")


def floats(*values):
    return np.array([*values, *[0] * (8 - len(values))], "f4").tobytes()


def results(module, *values):
    found = on_wgpu(legalized(module), {0: floats(*values)})
    [data] = {buffers[0] for buffers in found.values()}
    return list(np.frombuffer(data, "f4"))


# Its square is 1 + 2**-11 + 2**-24, whose last term only a fused operation keeps.
NEAR_ONE = 1 + 2**-12


@pytest.mark.parametrize(
    ("body", "values", "expected"),
    [
        ("precise float s = v[0] + v[1], r = v[1] - (s - v[0]);", (1e8, 1), 1),
        ("precise float r = (v[0] + 12582912.) - 12582912.;", (2.5,), 2),
        ("precise float r = v[0] * v[0] - v[1];", (NEAR_ONE, 1), 2**-11),
        (
            "precise vec2 s = (vec2(v[0], v[1]) + 12582912.) - 12582912.; float r = s.y;",
            (0, 3.5),
            4,
        ),
        ("precise float s = v[0]; for (int i = 0; i < 4; i++) s += 1; float r = s;", (1e8,), 1e8),
        (
            "float16_t h = float16_t(v[0]); precise float16_t s = (h + 1536.hf) - 1536.hf;"
            "float r = s;",
            (2.5,),
            2,
        ),
    ],
)
def test_precise_arithmetic_is_kept(body, values, expected):
    module = kernel(f"{body} v[7] = r;")
    assert differences(module) == []
    assert results(module, *values)[7] == expected


def marked(module, *opcodes):
    for site in module.find(*opcodes):
        site.decorate("NoContraction")
    return module


def test_an_operand_that_is_not_precise_is_not_merged_into_what_is():
    module = marked(kernel("float s = v[0] + 12582912.; v[7] = s - 12582912.;"), "OpFSub")
    assert results(module, 2.5)[7] == 2


@pytest.mark.parametrize(
    ("opcode", "expression"),
    [
        ("OpDot", "dot(m[1], u)"),
        ("OpMatrixTimesVector", "(m * u.xy).z"),
        ("OpVectorTimesMatrix", "(u * m).y"),
        ("OpMatrixTimesMatrix", "(m * transpose(m))[2].y"),
        ("OpMatrixTimesScalar", "(m * v[1])[1].z"),
        ("OpOuterProduct", "outerProduct(u, m[1].xy)[1].z"),
    ],
)
def test_precise_products_are_written_out(opcode, expression):
    module = kernel(
        "mat2x3 m = mat2x3(v[0], v[1], v[2], v[3], v[4], v[5]); vec3 u = vec3(v[6], v[0], v[2]);"
        f"v[7] = {expression};"
    )
    marked(module, opcode)
    assert differences(module) == []
    assert not legalized(module).find(opcode)
    assert_same_everywhere(module, {0: floats(2, 3, 5, 7, 11, 13, 17)})


def test_a_precise_built_in_function_is_reported_unless_it_is_exact():
    assert differences(marked(kernel("v[7] = mod(v[0], v[1]);"), "OpFMod")) == ["precise"]
    assert differences(marked(kernel("v[7] = fma(v[0], v[1], v[2]);"), "OpExtInst")) == ["precise"]
    assert differences(marked(kernel("v[7] = floor(v[0]);"), "OpExtInst")) == []


def test_a_shader_without_precise_floats_is_left_alone():
    module = kernel("int i = int(v[0]) + 1; v[7] = v[0] * v[1] + i;")
    marked(module, "OpIAdd")
    assert not promises.rewrite(module, passes.PreservePrecise()).changed


def converting(lanes=1):
    wide, narrow = ("float", "float16_t") if lanes == 1 else (f"vec{lanes}", f"f16vec{lanes}")
    source = f"""
        layout(binding = 0) buffer A {{ {wide} a[]; }};
        layout(binding = 1) buffer B {{ {narrow} b[]; }};
        void main() {{ b[gl_WorkGroupID.x] = {narrow}(a[gl_WorkGroupID.x]); }}"""
    return glsl(source, "comp", "EXT_shader_16bit_storage")


def with_mode(module, mode, width):
    module.require_capability(mode)
    module.require_extension("SPV_KHR_float_controls")
    module.add("OpExecutionMode", module.entry_points[0].function, mode, width)
    return module


def rounded(values, rounding):
    with np.errstate(over="ignore"):
        nearest = values.astype("f2")
        down = np.where(nearest > values, np.nextafter(nearest, np.float16("-inf")), nearest)
        up = np.where(nearest < values, np.nextafter(nearest, np.float16("inf")), nearest)
    return {"RTE": nearest, "RTN": down, "RTP": up, "RTZ": np.where(values > 0, down, up)}[rounding]


def assert_rounds(module, rounding, lanes=1):
    edges = [0, 1, 1.0009, 1 + 2**-11, 1 + 3 * 2**-11, 2047.5, 2**-14, 2**-24, 2**-25, 1e-30]
    edges += [65504, 65505, 65519, 65520, 65536, 3e38, np.inf]
    some = np.exp2(np.random.default_rng(0).uniform(-26, 17, 111))
    values = np.array([*edges, *some], "f4")
    values = np.concatenate([values, -values])
    buffers = {0: values.tobytes(), 1: bytes(2 * len(values))}
    for form, found in on_wgpu(legalized(module), buffers, len(values) // lanes).items():
        assert found[1] == rounded(values, rounding).tobytes(), form


@pytest.mark.parametrize("lanes", [1, 4])
@pytest.mark.parametrize("rounding", ["RTE", "RTZ", "RTP", "RTN"])
def test_a_conversion_rounds_as_it_asks(rounding, lanes):
    module = converting(lanes)
    module.find("OpFConvert")[0].decorate("FPRoundingMode", rounding)
    assert differences(module) == []
    assert_rounds(module, rounding, lanes)


def test_a_conversion_rounds_as_its_entry_point_asks():
    assert_rounds(with_mode(converting(), "RoundingModeRTZ", 16), "RTZ")


@pytest.mark.parametrize(
    "mode",
    [
        *("DenormPreserve", "DenormFlushToZero", "SignedZeroInfNanPreserve"),
        *("RoundingModeRTE", "RoundingModeRTZ"),
    ],
)
def test_float_controls_are_reported_for_the_widths_in_use(mode):
    assert differences(with_mode(kernel("v[0] *= v[1];"), mode, 32)) == ["float-controls"]
    assert differences(with_mode(kernel("v[0] *= v[1];"), mode, 64)) == []


VERTEX = "layout(location = 0) in vec4 a; void main() { gl_Position = a; }"


def test_the_direction_of_y_is_reported_until_it_is_flipped():
    module = glsl(VERTEX, "vert")
    assert differences(module) == ["y-direction"]
    assert differences(module, flip_y=True) == []
    _stored_report.store(module, spvkit.legalize(module, "webgpu").host)
    assert differences(spvkit.load(bytes(module))) == ["y-direction"]
    assert differences(spvkit.load(bytes(module)), flip_y=True) == []


def test_a_vertex_stage_without_a_position_has_no_direction():
    module = glsl("layout(location = 0) out vec4 c; void main() { c = vec4(1); }", "vert")
    assert differences(module) == []


@pytest.mark.parametrize(
    ("declaration", "expected"),
    [
        ("invariant gl_Position; layout(location = 0) out vec4 c;", []),
        ("layout(location = 0) invariant out vec4 c;", ["invariance"]),
        ("layout(location = 0) out Block { invariant vec4 c; };", ["invariance"]),
    ],
)
def test_only_the_position_stays_invariant(declaration, expected):
    source = f"{declaration} void main() {{ gl_Position = c = vec4(gl_VertexIndex); }}"
    assert differences(glsl(source, "vert"), flip_y=True) == expected


def fragment(declarations, body):
    source = f"""layout(location = 0) out vec4 c; layout(location = 0) in vec2 uv;
        {declarations} void main() {{ {body} }}"""
    extensions = ("EXT_nonuniform_qualifier", "EXT_demote_to_helper_invocation")
    return glsl(source, "frag", *extensions)


PER_SAMPLE = "layout(location = 1) noperspective sample in float s;"
LINE = "layout(binding = 0) uniform sampler1D t;"
ARRAY = "layout(binding = 0) uniform sampler2D t[2]; layout(location = 1) flat in int i;"
CALLEES = "void leave() { if (uv.x > 0) demote; } float slope() { return dFdx(uv.x); }"


@pytest.mark.parametrize(
    ("declarations", "body", "expected"),
    [
        ("", "c = gl_FragCoord + dFdy(uv.y) + float(gl_FrontFacing);", []),
        (PER_SAMPLE, "c = gl_FragCoord + s;", ["sample-position"]),
        ("", "c = gl_FragCoord + gl_SampleID;", ["sample-position"]),
        (PER_SAMPLE, "c = vec4(s);", []),
        (LINE, "c = texture(t, uv.x);", ["1d-mipmaps"]),
        (LINE, "c = texelFetch(t, int(uv.x), 0);", []),
        (LINE, "c = textureLod(t, uv.x, 1);", ["image-dimension"]),
        (ARRAY, "c = texture(t[nonuniformEXT(i)], uv);", ["explicit-gradients"]),
        (ARRAY, "c = textureLod(t[nonuniformEXT(i)], uv, 1);", []),
        (ARRAY, "c = texture(t[i], uv);", []),
        ("", "demote; c.x = dFdx(uv.x);", ["demotion"]),
        (CALLEES, "leave(); c.x = slope();", ["demotion"]),
        (CALLEES, "for (int i = 0; i < 2; i++) { c.x = slope(); leave(); }", ["demotion"]),
        (CALLEES, "c.x = slope(); leave();", []),
    ],
)
def test_a_fragment_stage(declarations, body, expected):
    assert differences(fragment(declarations, body)) == expected


def test_an_execution_mode_that_wgsl_lacks_is_refused():
    source = "layout(post_depth_coverage) in; void main() {}"
    with pytest.raises(spvkit.RefusalError, match="the execution mode PostDepthCoverage"):
        differences(glsl(source, "frag", "ARB_post_depth_coverage"))


def test_a_volatile_access_is_reported():
    module = kernel("v[0] = v[1];")
    [load] = module.find("OpLoad")
    load.replace("OpLoad", load.operands[0], "Volatile")
    assert differences(module) == ["memory-visibility"]


def test_a_coherent_image_access_is_reported():
    source = """#pragma use_vulkan_memory_model
        layout(binding = 0, r32f) uniform coherent image2D t;
        void main() { imageStore(t, ivec2(0), imageLoad(t, ivec2(1))); }"""
    module = glsl(source, "comp", "KHR_memory_scope_semantics")
    assert differences(module) == ["memory-visibility"]
