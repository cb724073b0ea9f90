"""Combined samplers, descriptor arrays, comparisons and storage images, against NumPy."""

import numpy as np
import pytest

import spvkit
from spvkit.webgpu import passes
from support import cases, oracles, promises, textures
from support.textures import Lowered, X, Y, mipmaps, refusal, shader, texels
from support.webgpu import buffer, sampler, texture

PICTURES = np.stack([texels(seed) for seed in range(6)])
COLOURS = PICTURES[:, 0] / 255
DEPTHS = np.random.default_rng(7).integers(0, 65536, (2, 1, 8, 8, 1), np.uint16)
COMPARISON = sampler("comparison", compare="less")
ARRAY = "layout(binding = 0) uniform sampler2D t[3];"


def combined(key, *levels, **options):
    return {key: texture(*levels, **options), (*key, "sampler"): sampler()}


def depth(index, sample_type="depth"):
    return texture(DEPTHS[index], format="depth16unorm", sample_type=sample_type)


def words(*values, type="storage"):
    return buffer(np.array(values, np.int32), type)


def test_a_combined_sampler_that_is_only_fetched_needs_no_sampler():
    module = shader("layout(binding = 0) uniform sampler2D t;", "color = texelFetch(t, p, 0);")
    Lowered(module).assert_draws({0: texture(PICTURES[0])}, COLOURS[0])


def test_copies_and_an_image_that_gets_another_sampler():
    text = cases.text("webgpu/combined-image-sampler").replace(
        "%texel = OpImageSampleImplicitLod %v4float %combined %uv",
        """%copy = OpCopyObject %combined_type %combined
        %image = OpImage %image_type %copy
        %same = OpCopyObject %image_type %image
        %loaded = OpLoad %sampler_type %other
        %paired = OpSampledImage %combined_type %same %loaded
        %texel = OpImageSampleImplicitLod %v4float %paired %uv ConstOffset %left""",
    )
    declarations = """%sampler_type = OpTypeSampler
        %ptr_sampler = OpTypePointer UniformConstant %sampler_type
        %other = OpVariable %ptr_sampler UniformConstant
        %int = OpTypeInt 32 1
        %v2int = OpTypeVector %int 2
        %minus = OpConstant %int -2
        %left = OpConstantComposite %v2int %minus %minus
        %main = OpFunction"""
    text = text.replace("%main = OpFunction", declarations).replace(
        "OpDecorate %color",
        "OpDecorate %other DescriptorSet 0\nOpDecorate %other Binding 1\nOpDecorate %color",
    )
    resources = {
        0: texture(PICTURES[0]),
        1: sampler(address_mode_u="repeat", address_mode_v="repeat"),
    }
    Lowered(spvkit.assemble(text, env="vulkan1.1")).assert_draws(resources, COLOURS[0, 6, 6])


def test_combined_samplers_split_inside_arrays_too():
    module = shader(ARRAY, "color = texture(t[nonuniformEXT(p.x % 3)], uv);")
    promises.rewrite(module, passes.SplitCombinedSamplers())
    kinds = [variable.type.element.element.kind for variable in module.decorated("Binding")]
    assert sorted(kinds) == ["Image", "Sampler"]


def test_alone_the_split_refuses_a_call():
    declarations = f"{ARRAY} vec4 look(sampler2D s, vec2 uv) {{ return texture(s, uv); }}"
    module = shader(declarations, "color = look(t[1], uv);")
    for alone in (passes.SplitCombinedSamplers(), passes.SplitDescriptorArrays()):
        assert "direct-variable-access" in promises.refusal(module, alone).hint


def test_constant_indices_make_only_their_elements_and_need_no_length():
    module = shader(
        "layout(binding = 0) uniform texture2D t[3];", "color = texelFetch(t[2], p, 0);"
    )
    [array] = module.find("OpTypeArray")
    array.replace("OpTypeRuntimeArray", array.operands[0])
    module.require_extension("SPV_EXT_descriptor_indexing")
    module.require_capability("RuntimeDescriptorArray")
    Lowered(module).assert_draws({(0, 2): texture(PICTURES[2])}, COLOURS[2])


@pytest.mark.parametrize("env", ["vulkan1.0", "vulkan1.3"])
def test_a_uniform_index_in_a_loop_and_its_condition(env):
    body = """color = vec4(0);
        for (int i = 0; i < 3 && texelFetch(t[i], ivec2(0), 0).x >= 0.0; i++)
            color += (i + 1) * texture(t[i], uv) + texture(t[2 - i], uv.yx);"""
    result = Lowered(shader(ARRAY, body, env), env)
    resources = {key: one for n in range(3) for key, one in combined((0, n), PICTURES[n]).items()}
    result.assert_draws(resources, sum((n + 1) * COLOURS[n] + COLOURS[n, X, Y] for n in range(3)))
    # The two samples share a function.
    assert len(result.module.functions) == 3


@pytest.mark.parametrize(
    ("call", "level"),
    [("texture({}, uv)", 2), ("texture({}, uv, 1.0)", 3), ("textureProj({}, vec3(uv * 4, 4))", 2)],
)
def test_neighbours_that_choose_differently_keep_their_derivatives(call, level):
    result = Lowered(shader(ARRAY, f"color = {call.format('t[nonuniformEXT((p.x + p.y) % 3)]')};"))
    assert not result.module.find("OpImageSampleImplicitLod", "OpImageSampleProjImplicitLod")
    chains = [mipmaps(10 * n) for n in range(3)]
    resources = {key: one for n in range(3) for key, one in combined((0, n), *chains[n]).items()}
    chosen = np.stack([chain[level][0] for chain in chains])
    result.assert_draws(resources, chosen[(X + Y) % 3, Y >> level - 2, X >> level - 2] / 255)


def test_non_uniform_comparisons_do_not_branch():
    module = shader(
        "layout(binding = 0) uniform sampler2DShadow t[2];",
        "color = vec4(texture(t[nonuniformEXT(p.x & 1)], vec3(uv, 0.5)));",
    )
    result = Lowered(module)
    assert not module.find("OpSwitch")
    resources = {(0, n): depth(n) for n in (0, 1)} | {(0, n, "sampler"): COMPARISON for n in (0, 1)}
    result.assert_draws(resources, DEPTHS[X & 1, 0, Y, X] > 32767)


def test_an_unsized_array_of_textures_with_an_array_of_samplers():
    module = shader(
        "layout(binding = 0) uniform texture2D t[]; layout(binding = 1) uniform sampler s[2];",
        """color = texture(
            nonuniformEXT(sampler2D(t[nonuniformEXT(p.x % 3)], s[nonuniformEXT(p.y & 1)])),
            uv + vec2(1, 0));""",
    )
    resources = {(0, n): texture(PICTURES[n]) for n in range(3)}
    resources |= {(1, 0): sampler(), (1, 1): sampler(address_mode_u="repeat")}
    expected = COLOURS[X % 3, Y, np.where(Y & 1, X, 7)]
    Lowered(module, array_lengths={"t": 3}).assert_draws(resources, expected)


@pytest.mark.parametrize(
    ("indices", "numbers"),
    [("[p.y & 1][p.x % 3]", Y % 2 * 3 + X % 3), ("[p.y & 1][2]", Y % 2 * 3 + 2)],
)
def test_nested_arrays(indices, numbers):
    module = shader(
        "layout(binding = 0) uniform texture2D t[2][3];", f"color = texelFetch(t{indices}, p, 0);"
    )
    resources = {(0, int(n)): texture(PICTURES[n]) for n in np.unique(numbers)}
    Lowered(module).assert_draws(resources, COLOURS[numbers, Y, X])


@pytest.mark.parametrize("env", ["vulkan1.0", "vulkan1.2"])
def test_arrays_of_buffers(env):
    module = oracles.glslang(
        """#version 460
        layout(binding = 0) uniform U { ivec4 value; } u[2];
        layout(binding = 1) buffer B { int count; int data[]; } b[3];
        void main() {
            for (int i = 0; i < 3; i++) {
                int old = atomicAdd(b[i].count, u[i & 1].value[i]);
                b[2 - i].data[i] = old + 100 * b[i].data.length() + b[i].data[3];
            }
        }""",
        env=env,
    )
    resources = {(0, n): words(*range(10 * n + 1, 10 * n + 5), type="uniform") for n in (0, 1)}
    resources |= {(1, n): words(n + 1, 0, 0, 0, 1000 * n, *[0] * n) for n in range(3)}
    for _, written in Lowered(module, env).draw(resources):
        assert [np.frombuffer(written[1, n], np.int32).tolist() for n in range(3)] == [
            [2, 0, 0, 2603, 0],
            [14, 0, 1502, 0, 1000, 0],
            [6, 401, 0, 0, 2000, 0, 0],
        ]


def test_a_copy_between_two_elements():
    module = oracles.glslang(
        """#version 460
        layout(binding = 0) buffer B { int which; int value; } b[2];
        void main() { b[b[0].which].value = b[1 - b[0].which].value; }"""
    )
    [store] = module.find("OpStore")
    target, load = store.operand_definitions
    store.replace("OpCopyMemory", target, load.operands[0])
    for _, written in Lowered(module).draw({(0, 0): words(1, 5), (0, 1): words(0, 9)}):
        assert np.frombuffer(written[0, 1], np.int32).tolist() == [0, 5]


def test_a_texture_and_a_sampler_with_and_without_comparison():
    module = shader(
        "layout(binding = 0) uniform texture2D t; layout(binding = 1) uniform sampler s;",
        """color = vec4(texture(sampler2DShadow(t, s), vec3(uv, 0.5)),
            textureLod(sampler2D(t, s), uv, 0.5).x, texelFetch(t, p.yx, 0).x,
            textureSize(t, 0).x);""",
    )
    result = Lowered(module)
    assert result.differences == ["unfiltered-depth"]
    resources = {0: depth(0, "unfilterable-float"), 1: sampler("non-filtering")}
    resources |= {(0, "comparison"): depth(0), (1, "comparison"): COMPARISON}
    values = DEPTHS[0, 0, :, :, 0] / 65535
    result.assert_draws(resources, np.dstack([values > 0.5, values, values.T, X * 0 + 8]))


def test_a_sampler_still_filters_colours_beside_a_depth_that_it_may_not():
    module = shader(
        """layout(binding = 0) uniform texture2D t; layout(binding = 1) uniform texture2D d;
        layout(binding = 2) uniform sampler s; layout(binding = 3) uniform samplerShadow c;""",
        """color = texture(sampler2D(t, s), uv + vec2(0.0625, 0)) + texture(sampler2D(d, s), uv).x
            + texture(sampler2DShadow(d, c), vec3(uv, 0.5));""",
    )
    resources = {0: texture(PICTURES[0]), 2: sampler(mag_filter="linear", min_filter="linear")}
    resources |= {1: depth(0, "unfilterable-float"), (2, "non-filtering"): sampler("non-filtering")}
    resources |= {(1, "comparison"): depth(0), 3: COMPARISON}
    between = (COLOURS[0] + COLOURS[0, Y, np.minimum(X + 1, 7)]) / 2
    values = DEPTHS[0, 0] / 65535
    Lowered(module).assert_draws(resources, between + values + (values > 0.5), tolerance=1 / 255)


@pytest.mark.parametrize("flag", [1, 2])
def test_a_depth_type_that_is_never_compared_keeps_its_channels(flag):
    module = shader("layout(binding = 0) uniform sampler2D t;", "color = textureGather(t, uv, 1);")
    module.find("OpTypeImage")[0].set_operand(2, flag)
    filter = "non-filtering" if flag == 1 else "filtering"
    resources = {0: texture(PICTURES[0]), (0, "sampler"): sampler(filter)}
    right, down, green = np.minimum(X + 1, 7), np.minimum(Y + 1, 7), COLOURS[0, :, :, 1]
    expected = np.dstack([green[down, X], green[down, right], green[Y, right], green])
    Lowered(module).assert_draws(resources, expected)


def test_each_element_of_an_array_of_storage_images_has_its_own_access():
    module = shader(
        """layout(binding = 0, rgba8) uniform image2D i[3];
        layout(binding = 1, r32i) uniform iimage2D n;""",
        """imageStore(i[1], p, imageLoad(i[0], p.yx)); color = vec4(imageSize(i[2]), 0, 0);
        imageStore(n, p, imageLoad(n, p) + p.x);""",
    )
    resources = {
        (0, n): texture(PICTURES[n], access="write-only" if n == 1 else "read-only")
        for n in range(3)
    }
    resources[1] = texture(np.ones((1, 8, 8, 1), np.int32), format="r32sint", access="read-write")
    for pixels, written in Lowered(module).draw(resources):
        assert (pixels == [8, 8, 0, 0]).all()
        np.testing.assert_array_equal(written[0, 1][0], PICTURES[0, 0, X, Y])
        np.testing.assert_array_equal(written[1][0, :, :, 0], X + 1)


def test_a_format_for_a_whole_array_by_its_name():
    module = shader(
        "layout(binding = 0) writeonly uniform uimage2D i[2];",
        "imageStore(i[nonuniformEXT(p.x & 1)], p, uvec4(p, 0, 0));",
    )
    blank = texture(np.zeros((1, 8, 8, 2), np.uint32), format="rg32uint", access="write-only")
    result = Lowered(module, image_formats={"i": "rg32uint"})
    for _, written in result.draw({(0, 0): blank, (0, 1): blank}):
        for n in (0, 1):
            expected = np.dstack([X, Y]) * (n == X & 1)[..., None]
            np.testing.assert_array_equal(written[0, n][0], expected)


STORE = "imageStore(i, p, vec4(1));"
LOOK = "color = texelFetch(t[p.x], p, 0);"


@pytest.mark.parametrize(
    ("declaration", "body", "options", "said"),
    [
        (", rg8) uniform image2D i", "imageStore(i, p, imageLoad(i, p));", {}, "one rg8unorm"),
        (", rgba8) uniform image2DMS i", "color = imageLoad(i, p, 0);", {}, "multisampled storage"),
        (") writeonly uniform image2D i", STORE, {"image_formats": {"i": "r32uint"}}, "r32float"),
        (") uniform texture2D t[100000]", LOOK, {}, "among 100000 descriptors"),
    ],
)
def test_refusals(declaration, body, options, said):
    assert said in str(refusal(shader(f"layout(binding = 0{declaration};", body), **options))


def test_a_length_must_be_positive():
    module = shader("layout(binding = 0) uniform texture2D t[];", LOOK)
    assert promises.refusal(module, passes.SplitDescriptorArrays({"t": 0})).code == "wrong-setting"


def test_a_vertex_shader_cannot_write_an_image():
    source = """#version 460
        layout(binding = 0, rgba8) uniform image2D i;
        void put() { imageStore(i, ivec2(0), vec4(1)); }
        void main() { put(); }"""
    assert "vertex shader" in textures.refusal(oracles.glslang(source, stage="vert")).message


def test_a_non_uniform_element_through_two_calls():
    declarations = f"""{ARRAY}
        vec4 inner(sampler2D s, vec2 uv) {{ return texture(s, uv); }}
        vec4 outer(sampler2D s, vec2 uv) {{ return inner(s, uv); }}
        vec4 whole(sampler2D all[3], vec2 uv) {{ return outer(all[1], uv); }}"""
    body = "color = outer(t[nonuniformEXT((p.x + p.y) % 3)], uv) + whole(t, uv);"
    result = Lowered(shader(declarations, body))
    assert len(result.module.find("OpImageSampleExplicitLod")) == 3
    chains = [mipmaps(10 * n) for n in range(3)]
    resources = {key: one for n in range(3) for key, one in combined((0, n), *chains[n]).items()}
    chosen = np.stack([chain[2][0] for chain in chains]) / 255
    result.assert_draws(resources, chosen[(X + Y) % 3, Y, X] + chosen[1])


def test_a_comparison_in_a_callee():
    declarations = """layout(binding = 0) uniform sampler2DShadow t;
        float lit(sampler2DShadow s, vec2 uv) { return texture(s, vec3(uv, 0.5)); }"""
    result = Lowered(shader(declarations, "color = vec4(lit(t, uv));"))
    result.assert_draws({0: depth(0), (0, "sampler"): COMPARISON}, DEPTHS[0, 0] > 32767)
