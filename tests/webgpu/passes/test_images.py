"""Image instructions and dimensions on wgpu, against NumPy."""

import struct

import numpy as np
import pytest

from support import webgpu
from support.textures import Lowered, X, Y, mipmaps, refusal, shader, texels
from support.webgpu import buffer, sampler, texture

LAYERS = texels(1, layers=6)
COLOURS = LAYERS / 255
LEVELS = mipmaps(2)
DEPTHS = np.random.default_rng(7).integers(0, 65536, (1, 8, 8, 1), np.uint16)
REPEAT = sampler(address_mode_u="repeat", address_mode_v="repeat")


def using(type, body, layout=""):
    return shader(f"layout(binding = 0{layout}) uniform {type} t;", body)


def sampled(*levels, **options):
    return {0: texture(*levels, **options), (0, "sampler"): REPEAT}


def layered():
    return sampled(LAYERS, dimension="2d-array")


def shadow():
    return {
        0: texture(DEPTHS, format="depth16unorm", sample_type="depth"),
        (0, "sampler"): sampler("comparison", compare="less"),
    }


def test_an_offset_on_a_fetch_leaves_the_layer():
    module = using(
        "texture2DArray", "color = texelFetchOffset(t, ivec3(p / 2, 4), 0, ivec2(3, 1));"
    )
    resources = {0: texture(LAYERS, dimension="2d-array")}
    Lowered(module).assert_draws(resources, COLOURS[4, Y // 2 + 1, X // 2 + 3])


@pytest.mark.parametrize("type", ["texture2D", "texture2DArray"])
def test_unsigned_coordinates_with_no_type_for_their_position(type):
    coordinate = "ivec3(1)" if "Array" in type else "p"
    module = using(type, f"color = texelFetch(t, {coordinate}, 0);")
    [fetch] = module.find("OpImageFetch")
    fetch.set_operand(1, module.constant(module.vector_type(module.int_type(), 3), (5, 2, 3)))
    dimension, layer = ("2d-array", 3) if "Array" in type else ("2d", 0)
    resources = {0: texture(LAYERS if layer else LAYERS[:1], dimension=dimension)}
    Lowered(module).assert_draws(resources, COLOURS[layer, 2, 5])


def test_an_unsigned_offset():
    module = using("sampler2D", "color = textureOffset(t, uv, ivec2(1));")
    unsigned = module.vector_type(module.int_type(), 2)
    module.find("OpImageSampleImplicitLod")[0].set_operand(
        3, module.constant(unsigned, (2**32 - 3, 2))
    )
    Lowered(module).assert_draws(sampled(LAYERS[:1]), COLOURS[0, (Y + 2) % 8, X - 3])


def test_layers_are_rounded_to_even_and_clamped():
    module = using("sampler2DArray", "color = texture(t, vec3(uv, p.x - 1 + p.y * 0.25));")
    layer = np.clip(np.rint(X - 1 + Y / 4), 0, 5).astype(int)
    Lowered(module).assert_draws(layered(), COLOURS[layer, Y, X])


def test_a_gather_with_an_offset_that_varies():
    body = "color = textureGatherOffset(t, vec3(uv + 0.0625, 1.75), ivec2(p.y * 3, -p.x), 2);"
    blue, left, top = COLOURS[2, :, :, 2], X + 3 * Y, Y - X
    corners = [blue[(top + j) % 8, (left + i) % 8] for i, j in ((0, 1), (1, 1), (1, 0), (0, 0))]
    Lowered(using("sampler2DArray", body)).assert_draws(layered(), np.dstack(corners))


def test_a_gather_with_four_offsets():
    offsets = [(0, 0), (-3, 2), (7, -8), (-11, 13)]
    listed = ", ".join(f"ivec2{offset}" for offset in offsets)
    body = f"color = textureGatherOffsets(t, vec3(uv + 0.0625, 2.5), ivec2[]({listed}), 1);"
    expected = np.dstack([COLOURS[2, (Y + j) % 8, (X + i) % 8, 1] for i, j in offsets])
    Lowered(using("sampler2DArray", body)).assert_draws(layered(), expected)


def test_a_projective_sample_with_a_long_offset():
    body = "color = textureProjLodOffset(t, vec4(uv * 2, 9, 2), 0, ivec2(1));"
    module = using("sampler2D", body)
    [sample] = module.find("OpImageSampleProjExplicitLod")
    sample.set_operand(4, module.constant(sample.operand_definition(4).type, (-9, 10)))
    Lowered(module).assert_draws(sampled(LAYERS[:1]), COLOURS[0, (Y + 10) % 8, (X - 9) % 8])


@pytest.mark.parametrize(
    ("call", "is_exact"),
    [
        ("textureLod(t, vec3(uv, 0.5), 0.0)", True),
        ("textureGrad(t, vec3(uv, 0.5), vec2(0), vec2(0))", True),
        ("textureProj(t, vec4(uv * 2, 1, 2))", True),
        ("textureLod(t, vec3(uv, 0.5), uv.x)", False),
        ("textureGrad(t, vec3(uv, 0.5), uv, uv)", False),
        ("texture(t, vec3(uv, 0.5), 1.0)", False),
    ],
)
def test_comparisons_at_a_level(call, is_exact):
    module = using("sampler2DShadow", f"color = vec4({call});")
    if not is_exact:
        assert "approximate" in refusal(module).hint
    result = Lowered(module, approximate=not is_exact)
    assert result.differences == ["approximated"] * (not is_exact)
    result.assert_draws(shadow(), DEPTHS[0] > 32767)


@pytest.mark.parametrize("is_exact", [True, False])
def test_sampling_integers(is_exact):
    at = "t, vec3(uv + vec2(0.05, -1.05), 2.6)"
    call = f"textureLodOffset({at}, 0, ivec2(2, 0))" if is_exact else f"texture({at})"
    module = using("usampler2DArray", f"color = {call};")
    if not is_exact:
        assert "approximate" in refusal(module).hint
    resources = sampled(LAYERS, format="rgba8uint", dimension="2d-array", sample_type="uint")
    resources[0, "sampler"] = {**REPEAT, "layout": {"type": "non-filtering"}}
    expected = LAYERS[3, Y, (X + 2 * is_exact) % 8]
    Lowered(module, approximate=not is_exact).assert_draws(resources, expected)


def test_min_lod_only_raises_the_level():
    module = using("sampler2D", "color = textureClampARB(t, uv, p.y / 2 + 1.0);")
    expected = np.zeros((8, 8, 4))
    for y, x in zip(Y.flat, X.flat, strict=True):
        level = max(2, y // 2 + 1)
        expected[y, x] = LEVELS[level][0, y >> level - 2, x >> level - 2] / 255
    Lowered(module, approximate=True).assert_draws(sampled(*LEVELS), expected)


def test_sparse_residency():
    unread = using("sampler2D", "int code = sparseTextureARB(t, uv, color);")
    Lowered(unread).assert_draws(sampled(LAYERS[:1]), COLOURS[0])
    body = "if (!sparseTexelsResidentARB(sparseTextureARB(t, uv, color))) color = vec4(0);"
    read = using("sampler2D", body)
    assert "sparse residency" in refusal(read).message
    Lowered(read, approximate=True).assert_draws(sampled(LAYERS[:1]), COLOURS[0])


@pytest.mark.parametrize(
    ("type", "dimension", "count"),
    [("texture2DArray", "2d-array", 12), ("textureCubeArray", "cube-array", 2)],
)
def test_sizes_of_arrays(type, dimension, count):
    picture = texture(texels(1, layers=12), texels(2, 4, 4, 12), dimension=dimension)
    partial = using(type, "color = textureSize(t, 1).xyxy;")
    Lowered(partial).assert_draws({0: picture}, 4)
    whole = using(type, "color = vec4(textureSize(t, 1), 0);")
    resources = {0: picture, (0, "layer-count"): buffer(struct.pack("<I", count), "uniform")}
    Lowered(whole).assert_draws(resources, [4, 4, count, 0])


def test_a_plain_1d_texture_stays():
    result = Lowered(using("sampler1D", "color = texture(t, uv.x) + texelFetch(t, p.y, 0);"))
    expected = COLOURS[0, 0, X] + COLOURS[0, 0, Y]
    result.assert_draws(sampled(LAYERS[:1, :1], dimension="1d"), expected)


@pytest.mark.parametrize(
    ("call", "level", "shift"),
    [
        ("textureLodOffset(t, uv.x, 2.0, 3)", 2, 3),
        ("textureProjGrad(t, vec2(uv.x * 2, 2), 0.125, 0.0)", 2, 0),
        ("texture(t, uv.x, 1.0)", 3, 0),
        ("texelFetchOffset(t, p.x - 1, 2, 1) * (textureSize(t, 2) - 7)", 2, 0),
    ],
)
def test_a_1d_texture_with_levels(call, level, shift):
    levels = mipmaps(4, height=1)
    result = Lowered(using("sampler1D", f"color = {call};"))
    assert result.differences == ["image-dimension"]
    resources = {0: texture(*levels)} if "Fetch" in call else sampled(*levels)
    result.assert_draws(resources, levels[level][0, 0, ((X >> level - 2) + shift) % 8] / 255)


def test_a_1d_array():
    body = "color = texture(t, vec2(uv.x, p.y * 0.6)) + textureSize(t, 0).xyxy;"
    resources = sampled(LAYERS[:, :1], dimension="2d-array")
    resources[0, "layer-count"] = buffer(struct.pack("<I", 6), "uniform")
    expected = COLOURS[np.rint(Y * 0.6).astype(int), 0, X] + [8, 6, 8, 6]
    Lowered(using("sampler1DArray", body)).assert_draws(resources, expected)


def test_texel_buffers():
    module = shader(
        """layout(binding = 0) uniform samplerBuffer t;
        layout(binding = 1, rgba8) uniform imageBuffer i;""",
        """int at = p.y * 8 + p.x;
        imageStore(i, 63 - at, texelFetch(t, at));
        color = vec4(textureSize(t), imageSize(i), 0, 0);""",
    )
    given, blank = texels(1, 13, 5), np.zeros((1, 4, 16, 4), np.uint8)
    resources = {0: texture(given), 1: texture(blank, access="write-only")}
    for pixels, written in Lowered(module).draw(resources):
        assert (pixels == [65, 64, 0, 0]).all()
        np.testing.assert_array_equal(written[1].reshape(64, 4), given.reshape(65, 4)[63::-1])


def test_a_storage_cube():
    body = "color = imageLoad(t, ivec3(p, p.x % 6)) + imageSize(t).xyxy;"
    resources = {0: texture(LAYERS, dimension="2d-array", access="read-only")}
    Lowered(using("imageCube", body, ", rgba8")).assert_draws(resources, COLOURS[X % 6, Y, X] + 8)


def test_attachments_share_the_position_and_may_be_multisampled():
    module = shader(
        """layout(binding = 0, input_attachment_index = 0) uniform subpassInput a[2];
        layout(binding = 1, input_attachment_index = 2) uniform usubpassInputMS b;""",
        "int n = 0; while (n < p.x) n++; color = subpassLoad(a[p.y]) + subpassLoad(b, n);",
    )
    result = Lowered(module)
    assert len(module.decorated("BuiltIn")) == 1
    assert result.bindings.keys() == {(0, 0), (0, 1), 1}
    assert "texture_multisampled_2d<u32>" in result.forms[1]
    assert [webgpu.pipeline_complaint(code) for code in result.forms] == ["", ""]


@pytest.mark.parametrize(
    ("type", "call", "said"),
    [
        ("isampler3D", "texture(t, uv.xyx)", "3D texture of integers"),
        ("sampler2D", "textureQueryLod(t, uv).x", "level of detail"),
        ("sampler1DArray", "textureQueryLod(t, uv.x).x", "level of detail"),
        ("sampler2DMSArray", "texelFetch(t, ivec3(0), 0)", "arrays of multisampled"),
    ],
)
def test_refusals(type, call, said):
    found = refusal(using(type, f"color = vec4({call});"))
    assert found.code == "webgpu-inexpressible"
    assert said in found.message
