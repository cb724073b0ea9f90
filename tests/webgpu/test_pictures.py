"""Pairs of stages draw the same picture in Chromium and wgpu, from WGSL, as they do on Vulkan.

Coordinates keep away from the edges of texels and of levels, where devices may round either way.
"""

from functools import cache

import numpy as np
import pytest

import spvkit
from spvkit.webgpu import Options
from support import oracles, vulkan_draw, webgpu
from support.binaries import pack
from support.textures import texels

SIZE = 16
VARYINGS = """layout(location = 0) {0} vec2 uv;
    layout(location = 1) {0} vec4 tint;
    layout(location = 2) flat {0} int two;"""
COVER = "gl_Position = vec4(corner * 2 - 1, 0.5, 1);"
LINEAR = {"mag_filter": "linear", "min_filter": "linear"}
REPEAT = {f"address_mode_{axis}": "repeat" for axis in "uvw"}
# For each kind of sampler: its dimension, its layers, and a coordinate that varies in every way.
SHAPES = {
    "2D": ("2d", 1, "uv"),
    "2DArray": ("2d-array", 3, "vec3(uv, p.x / 4 * 0.8 - 0.1)"),
    "3D": ("3d", 32, "vec3(uv, 0.21 + p.y / 4 * 0.17)"),
    "Cube": ("cube", 6, "direction"),
    "CubeArray": ("cube-array", 12, "vec4(direction, p.y / 8 * 0.7)"),
}
# `at` is that coordinate, `dx` and `dy` are gradients, and `OFFSET` is a constant offset.
FORMS = {
    "implicit": ("texture(t, at)", SHAPES),
    "bias": ("texture(t, at, p.x / 4 - 1.0)", SHAPES),
    "lod": ("textureLod(t, at, p.y / 4)", SHAPES),
    "grad": ("textureGrad(t, at, dx, dy)", SHAPES),
    "offset": ("textureOffset(t, at, OFFSET)", ("2D", "2DArray", "3D")),
    "bias-offset": ("textureOffset(t, at, OFFSET, 1.0)", ("2D", "2DArray", "3D")),
    "lod-offset": ("textureLodOffset(t, at, p.y / 4, OFFSET)", ("2D", "2DArray", "3D")),
    "grad-offset": ("textureGradOffset(t, at, dx, dy, OFFSET)", ("2D", "2DArray", "3D")),
    "proj": ("textureProj(t, vec4(PROJECTED))", ("2D", "3D")),
    "proj-bias": ("textureProj(t, vec4(PROJECTED), 1.0)", ("2D", "3D")),
    "proj-offset": ("textureProjOffset(t, vec4(PROJECTED), OFFSET)", ("2D", "3D")),
    "proj-lod": ("textureProjLod(t, vec4(PROJECTED), p.y / 4)", ("2D", "3D")),
    "proj-grad": ("textureProjGrad(t, vec4(PROJECTED), dx, dy)", ("2D", "3D")),
    "gather": ("textureGather(t, at, 2)", ("2D", "2DArray", "Cube", "CubeArray")),
    "gather-offset": ("textureGatherOffset(t, at, OFFSET, 1)", ("2D", "2DArray")),
    "gather-varying-offset": ("textureGatherOffset(t, at, p % 3 - 1)", ("2D", "2DArray")),
    "gather-offsets": ("textureGatherOffsets(t, at, FOUR_OFFSETS, 3)", ("2D", "2DArray")),
}
COMPARISONS = [
    ("2D", "texture(t, vec3(at, depth))"),
    ("2D", "textureLod(t, vec3(at, depth), 0)"),
    ("2D", "textureOffset(t, vec3(at, depth), OFFSET)"),
    ("2D", "textureLodOffset(t, vec3(at, depth), 0, OFFSET)"),
    ("2D", "textureProj(t, vec4(at, depth, 1) * w)"),
    ("2D", "textureGather(t, at, depth)"),
    ("2D", "textureGatherOffset(t, at, depth, OFFSET)"),
    ("2DArray", "texture(t, vec4(at, depth))"),
    ("2DArray", "textureGather(t, at, depth)"),
    ("Cube", "texture(t, vec4(at, depth))"),
    ("Cube", "textureGather(t, at, depth)"),
    ("CubeArray", "texture(t, at, depth)"),
    ("CubeArray", "textureGather(t, at, depth)"),
]
FETCHES = [
    ("2D", "texelFetch(t, p, p.x & 1)"),
    ("2D", "texelFetchOffset(t, p + 2, 0, OFFSET)"),
    ("2DArray", "texelFetch(t, ivec3(p / 2, p.y % 3), two)"),
    ("2DArray", "texelFetchOffset(t, ivec3(p + 2, 1), 0, OFFSET)"),
    ("3D", "texelFetch(t, ivec3(p, p.x ^ p.y), 1)"),
    ("3D", "texelFetchOffset(t, ivec3(p + 2, 4), 0, OFFSET)"),
    ("2D", "vec4(textureSize(t, p.x / 4), textureQueryLevels(t), p.y)"),
    ("2DArray", "vec4(textureSize(t, p.x / 4), p.y)"),
    ("3D", "vec4(textureSize(t, p.x / 4), p.y)"),
    ("CubeArray", "vec4(textureSize(t, p.x / 4), p.y)"),
]


@cache
def vertex_stage(body=COVER, declarations=""):
    source = f"""{VARYINGS.format("out")} {declarations}
        void main() {{
            vec2 corner = vec2(gl_VertexIndex % 3 & 1, gl_VertexIndex % 3 >> 1) * 2;
            uv = corner + vec2(0.007, 0.009);
            tint = vec4(corner.yx, 1 - corner.x, gl_VertexIndex);
            two = 2 + gl_VertexIndex;
            {body}
        }}"""
    return oracles.glsl(source, "vert")


def fragment_stage(body, declarations="", env="vulkan1.1"):
    source = f"""#extension GL_EXT_demote_to_helper_invocation : enable
        {VARYINGS.format("in")}
        layout(location = 0) out vec4 color;
        {declarations}
        void main() {{
            ivec2 p = ivec2(gl_FragCoord.xy);
            {body}
        }}"""
    return oracles.glsl(source, "frag", env)


def texture(shape):
    dimension, layers, _ = SHAPES[shape]
    sizes = [32 >> level for level in range(6)]
    levels = [texels(size, size, size, size if shape == "3D" else layers) for size in sizes]
    return webgpu.texture(*levels, dimension=dimension)


def looking_up(shape, expression, suffix=""):
    """A fragment stage that shows what an expression finds in the texture `t`."""
    is_solid = shape == "3D"
    plane = "direction" if "Cube" in shape else "vec3(uv, 0)" if is_solid else "uv"
    declarations = f"""layout(binding = 0) uniform sampler{shape}{suffix} t;
        #define OFFSET {"ivec3(1, -2, 3)" if is_solid else "ivec2(3, -2)"}
        #define FOUR_OFFSETS ivec2[](ivec2(0, 1), ivec2(-3, 2), ivec2(4, 4), ivec2(1, -5))
        #define PROJECTED at * w, {"" if is_solid else "9,"} w
        #define at {SHAPES[shape][2]}
        #define dx dFdx({plane}) * (1 << p.x / 4) / 2
        #define dy dFdy({plane}) / 4
        """
    # Each 4 by 4 pixels look at the middle of one face of a cube, in steps of two texels.
    body = f"""int face = (p.x / 4 + p.y / 4 * 4) % 6;
        vec3 direction = vec3((uv - p / 4 * 0.25 - 0.125) * 2, 1 - face % 2 * 2);
        direction = face < 2 ? direction : face < 4 ? direction.zxy : direction.yzx;
        float w = 1.5 + tint.x, depth = (p.x * 5 + p.y * 3) % 16 / 16.0 + 0.02;
        color = vec4({expression});"""
    return fragment_stage(body, declarations)


def layer_count(texture):
    return pack([len(texture["levels"][0]) // (6 if "cube" in texture["dimension"] else 1)])


def assert_same_picture(fragment, resources=None, *, vertex=None, vertices=3):
    """`resources` is as for `vulkan_draw.render`. Return the picture."""
    originals, resources = (vertex or vertex_stage(), fragment), resources or {}
    expected = vulkan_draw.render(*originals, resources, (SIZE, SIZE), vertices)
    assert len(np.unique(expected.reshape(-1, 4), axis=0)) > 1, "the picture is plain"
    texts, bound = [], {}
    for module in (original.copy() for original in originals):
        host = spvkit.legalize(module, "webgpu", options=Options(flip_y=True)).host
        texts.append(spvkit.to_wgsl(module))
        for one in host.resources:
            parts = {part["kind"]: part for part in resources[one.old[1]]}
            is_count = one.key.endswith(":layer-count")
            bound[one.new] = layer_count(parts["texture"]) if is_count else parts[one.kind]
    # This compares Chromium's picture with wgpu's.
    [found] = webgpu.render(*texts, size=(SIZE, SIZE), resources=bound, vertices=vertices)
    np.testing.assert_allclose(found, expected, rtol=0, atol=0.005)
    return expected


@pytest.mark.parametrize(
    ("form", "shape"), [(form, shape) for form, (_, shapes) in FORMS.items() for shape in shapes]
)
def test_a_sampling_form(form, shape):
    sampler = webgpu.sampler(**LINEAR, **REPEAT)
    assert_same_picture(looking_up(shape, FORMS[form][0]), {0: [texture(shape), sampler]})


@pytest.mark.parametrize(("shape", "expression"), COMPARISONS)
def test_a_comparison(shape, expression):
    dimension, layers, _ = SHAPES[shape]
    # Each depth lies between two references.
    depths = texels(1, 32, 32, layers)[..., :1].astype(np.uint16) // 16 * 4096
    shadows = webgpu.texture(depths, format="depth16unorm", dimension=dimension)
    sampler = webgpu.sampler("comparison", compare="less", **LINEAR)
    assert_same_picture(looking_up(shape, expression, "Shadow"), {0: [shadows, sampler]})


@pytest.mark.parametrize(("shape", "expression"), FETCHES)
def test_a_fetch_or_a_query(shape, expression):
    assert_same_picture(looking_up(shape, expression), {0: [texture(shape), webgpu.sampler()]})


def test_a_level_between_two_is_blended():
    sampler = webgpu.sampler(**LINEAR, mipmap_filter="linear")
    fragment = looking_up("2D", "textureLod(t, at, p.x / 4.0)")
    assert_same_picture(fragment, {0: [texture("2D"), sampler]})


def test_one_texture_through_two_samplers_in_a_callee():
    fragment = fragment_stage(
        "color = look(image, smoothly, uv * 2) - look(image, sharply, uv.yx * 2);",
        """layout(binding = 0) uniform texture2D image;
        layout(binding = 1) uniform sampler smoothly;
        layout(binding = 2) uniform sampler sharply;
        vec4 look(texture2D t, sampler s, vec2 at) { return texture(sampler2D(t, s), at); }""",
    )
    samplers = {1: [webgpu.sampler(**LINEAR, **REPEAT)], 2: [webgpu.sampler()]}
    assert_same_picture(fragment, {0: [texture("2D")], **samplers})


def test_a_vertex_stage_samples():
    vertex = vertex_stage(
        f"{COVER} tint = texture(t, corner * 0.2 + 0.1) + textureLod(t, corner * 0.3, 2);",
        "layout(binding = 0) uniform sampler2D t;",
    )
    resources = {0: [texture("2D"), webgpu.sampler(**LINEAR)]}
    assert_same_picture(fragment_stage("color = tint;"), resources, vertex=vertex)


@pytest.mark.parametrize("precision", ["", "Fine", "Coarse"])
def test_derivatives(precision):
    # A device may take either row of a quad, except for a fine derivative.
    mixed = "uv.x * uv.y * 3" if precision == "Fine" else "0"
    body = f"""vec2 v = vec2(uv.x * uv.x * 5 - uv.y * uv.y * 7, {mixed} - uv.y) * 8;
        color = vec4(dFdx{precision}(v.x), dFdy{precision}(v.x), fwidth{precision}(v));"""
    assert_same_picture(fragment_stage(body))


@pytest.mark.parametrize(
    "body",
    [
        "if (p.x / 4 % 2 == 0) color = texture(t, uv); else color = vec4(dFdy(uv) * 8, uv);",
        "color = tint; for (int i = 0; i <= p.y / 4; i++) color += texture(t, uv + i * 0.25) / 4;",
        "color = tint; if (p.x >= 8) return; color = texture(t, uv);",
    ],
    ids=["branch", "loop", "return"],
)
def test_implicit_derivatives_where_whole_quads_diverge(body):
    fragment = fragment_stage(body, "layout(binding = 0) uniform sampler2D t;")
    assert_same_picture(fragment, {0: [texture("2D"), webgpu.sampler(**LINEAR)]})


DISCARDS = {
    "plain": "color = tint; if ((p.x ^ p.y) % 3 == 0) discard;",
    "callee": "color = tint * checked(p.x + p.y);",
    "condition": "color = tint; if (p.y > 3 && checked(p.x) > 1) color.r = 5;",
    "switch": """color = tint;
        switch (p.x % 4) {
            case 0: color.g = 3; case 1: if (p.y > 7) discard; break; case 2: discard;
        }""",
    "ends-a-loop": """int i = p.x; while (i != 8) { if (i > 20) discard; i += two; }
        color = tint + i;""",
    "ends-a-caller's-loop": """int i = p.x; while (i != 9) { checked(i); i += two * 2; }
        color = tint + i;""",
    "after-a-derivative": "color = vec4(dFdx(uv), fwidth(uv)) * 8 + tint; checked(p.x * p.y);",
    "demotion": "if ((p.x + p.y) % 2 == 0) demote; color = vec4(dFdx(uv), dFdy(uv)) * 8 + tint;",
}


@pytest.mark.parametrize("env", ["vulkan1.1", "vulkan1.3"])
@pytest.mark.parametrize("name", DISCARDS)
def test_discard(name, env):
    checked = "float checked(int n) { if (n % 7 == 3) discard; return n / 4.0; }"
    is_drawn = assert_same_picture(fragment_stage(DISCARDS[name], checked, env)).any(axis=2)
    assert is_drawn.any()
    assert not is_drawn.all()


def test_interpolation_facing_and_fragment_coordinates():
    # Two triangles of opposite windings, in perspective, with no edge through a pixel's centre.
    vertex = vertex_stage(
        """const vec2 at[] = {{-1, -1}, {0.875, -1}, {-1, 0.75}, {1, 1}, {1, -0.75}, {-0.875, 1}};
        gl_Position = vec4(at[gl_VertexIndex], 0.2 + corner.x / 4, 1) * (1 + corner.y);
        straight = corner.y;""",
        "layout(location = 3) noperspective out float straight;",
    )
    fragment = fragment_stage(
        """color = vec4(uv.y + two, straight, gl_FragCoord.z + gl_FragCoord.w, tint.w);
        if (gl_FrontFacing) color = -color;""",
        "layout(location = 3) noperspective in float straight;",
    )
    picture = assert_same_picture(fragment, vertex=vertex, vertices=6)
    assert picture.min() < 0 < picture.max()
