"""The operands that Vulkan wants constant, each repaired and run against a valid equivalent."""

import numpy as np
import pytest

import spvkit
from support import cases, oracles, promises
from support.hlsl_pictures import RESOURCES, assert_same_picture, hlsl
from support.repairs import repaired

TAP = "float4 tap(float2 uv, int2 o) { return ta.Sample(ss, uv, o); }\n"


def fragment(body, declarations="", *flags):
    main = (
        f"float4 main(float2 uv : TEXCOORD0) : SV_Target {{ float4 sum = 0; {body} return sum; }}"
    )
    return hlsl(f"{RESOURCES}{declarations}\n{main}", *flags)


def taps(*offsets):
    """Earlier taps weigh more, so their order shows."""
    return "".join(f"sum = sum * 2 + ta.Sample(ss, uv, int2{offset});" for offset in offsets)


def test_the_case_of_a_literal_offset_through_a_helper():
    original = hlsl((cases.FOLDER / "vulkan/offset-not-constant.hlsl").read_text())
    module = repaired(original)
    assert [one.name for one in module.functions][2:] == ["tap_variant", "tap_variant_2"]
    assert "ImageGatherExtended" not in module.capabilities
    body = "sum = ta.Sample(ss, uv, int2(1, 0)) + ta.Sample(ss, uv, int2(-1, 0));"
    assert_same_picture(module, fragment(body))
    spvkit.legalize(original, "webgpu")
    assert spvkit.to_wgsl(original).count("textureSample(") == 2


STEP = "sum = sum * 2 + "
OFFSETS = {
    "local": ("", f"int2 o = int2(1, 2); o.y -= 3; {STEP}ta.Sample(ss, uv, -o);", [(-1, 1)]),
    "floats and a negative remainder": (
        TAP + "int2 at(float k, int n) { return int2(floor(-k) + round(k / 2), n % 3); }"
        "int2 limit(float k) { return int2(clamp(abs(k), 0, 2), max(sign(k), ceil(k))); }",
        f"{STEP}tap(uv, at(2.5, -4)); {STEP}tap(uv, limit(-3.5));",
        [(-2, 2), (2, -1)],
    ),
    "nested calls": (
        TAP + "float4 both(float2 uv, int n) { return 2 * tap(uv, int2(n, 0)) + tap(uv, n); }",
        "sum = 4 * both(uv, 1) + both(uv, -2);",
        [(1, 0), (1, 1), (-2, 0), (-2, -2)],
    ),
    "static": (
        "static int2 o; void set(int n) { o = int2(n, 1); }"
        "float4 inner(float2 uv) { return ta.Sample(ss, uv, o); }"
        "float4 outer(float2 uv) { return inner(uv); }",
        f"set(1); {STEP}outer(uv); set(3); {STEP}outer(uv);",
        [(1, 1), (3, 1)],
    ),
    "struct": (
        "struct Tap { Texture2D<float4> t; float2 uv; int2 o; };"
        "float4 tap(Tap it) { return it.t.Sample(ss, it.uv, it.o); }",
        f"Tap it = {{ ta, uv, int2(2, 0) }}; {STEP}tap(it); it.o.y = 1; {STEP}tap(it);",
        [(2, 0), (2, 1)],
    ),
    "result": (
        TAP + "int2 step(int n) { if (n > 1) return int2(0, n); return int2(n, 0); }"
        "void turn(inout int2 o) { o = o.yx; }",
        f"{STEP}tap(uv, step(1)); int2 o = step(3); {STEP}tap(uv, o); turn(o); {STEP}tap(uv, o);",
        [(1, 0), (0, 3), (3, 0)],
    ),
    "table in a loop": (
        TAP + "static const int2 T[3] = { int2(1, 0), int2(0, -2), int2(1, 0) };",
        f"for (int i = 0; i < 3; i++) {STEP}tap(uv, T[i]);",
        [(1, 0), (0, -2), (1, 0)],
    ),
    "nested loops": (
        "",
        f"for (int y = 0; y <= 1; y++) for (int x = -1; x <= y; x++) {{"
        f" if (x == 0 && y == 0) continue; {STEP}ta.Sample(ss, uv, int2(x, y)); }}",
        [(-1, 0), (-1, 1), (0, 1), (1, 1)],
    ),
    "bound from an argument": (
        "void row(inout float4 sum, float2 uv, int n) { int2 o = 0;"
        f" do {{ o.x++; {STEP}ta.Sample(ss, uv, o); }} while (--n > 0); }}",
        "row(sum, uv, 1); row(sum, uv, 2);",
        [(1, 0), (1, 0), (2, 0)],
    ),
    "static in a loop": (
        "static int2 o = 0; void advance() { o.y++; }",
        f"for (int i = 0; i < 2; i++) {{ advance(); {STEP}ta.Sample(ss, uv, o); }}",
        [(0, 1), (0, 2)],
    ),
    "loop with a break": (
        TAP,
        f"float x = -1; while (true) {{ if (x > 0.5) break; {STEP}tap(uv, x); x += 1; }}",
        [(-1, -1), (0, 0)],
    ),
    "vector as a counter": (
        "",
        "int2 o; for (o.x = 0; o.x < 2 && uv.x < 2; o.x++) for (o.y = o.x; o.y < 2; o.y++)"
        f"{STEP}ta.Sample(ss, uv, o);",
        [(0, 0), (0, 1), (1, 1)],
    ),
    "branch not taken": (
        "float4 tap(float2 uv, bool fixed) {"
        " if (fixed) return ta.Sample(ss, uv, int2(2, 2)); return ta.Sample(ss, uv, int2(uv)); }",
        "sum = tap(uv, true);",
        [(2, 2)],
    ),
}


@pytest.mark.parametrize("name", OFFSETS)
def test_an_offset_is_made_constant(name):
    declarations, body, offsets = OFFSETS[name]
    assert_same_picture(repaired(fragment(body, declarations)), fragment(taps(*offsets)))


def test_debug_information_is_no_obstacle():
    declarations, body, offsets = OFFSETS["table in a loop"]
    assert_same_picture(repaired(fragment(body, declarations, "-gVS")), fragment(taps(*offsets)))


def test_only_the_loops_that_matter_are_unrolled():
    inner = "for (int k = 0; k < uv.x * 4; k++) sum += k;"
    around = "for (int n = 0; n < 5; n++) {{ {} }}"
    body = f"for (int i = 0; i < 3; i++) {{ {inner} if (sum.x > 60) break; {STEP}tap(uv, i); }}"
    module = repaired(fragment(around.format(body), TAP))
    assert len(module.find("OpImageSampleImplicitLod")) == 3
    cases = "".join(f"if (i == {i}) {{ {taps((i, i))} }}" for i in range(3))
    assert_same_picture(module, fragment(around.format(body.replace(f"{STEP}tap(uv, i);", cases))))


def test_the_component_of_a_gather():
    helper = "float4 gather(float2 uv, int k) { return ta.Gather(ss, uv + 0.02); }"
    module = fragment("sum = 2 * gather(uv, 1) + gather(uv, 3);", helper)
    [gather] = module.find("OpImageGather")
    component = gather.function.parameters[1]
    gather.set_operand(2, gather.insert_before("OpLoad", component, type=component.type.element))
    body = "sum = 2 * ta.GatherGreen(ss, uv + 0.02) + ta.GatherAlpha(ss, uv + 0.02);"
    assert_same_picture(repaired(module), fragment(body))


def test_a_parameter_as_an_initializer_is_stored():
    module = cases.compute(
        "%got = OpFunctionCall %uint %f %n\nOpStore %out %got",
        declarations="%local = OpTypePointer Function %uint\n%F = OpTypeFunction %uint %uint",
        functions="""%f = OpFunction %uint None %F
            %x = OpFunctionParameter %uint
            %body = OpLabel
            %v = OpVariable %local Function %x
            %w = OpVariable %local Function
            %y = OpLoad %uint %v
            OpReturnValue %y
            OpFunctionEnd""",
    )
    assert oracles.results(repaired(module), [4]) == {4: 4}


def test_an_offset_of_a_fetch_is_added_to_its_position():
    start = "int2 p = uv * 4, o = int2(uv.yx * 3);"
    module = repaired(fragment(f"{start} sum = ta.Load(int3(p, 0), o);"))
    assert_same_picture(module, fragment(f"{start} sum = ta.Load(int3(p + o, 0));"))


@pytest.mark.parametrize("first", ["int2(1, 2)", "int2(uv * 3)"], ids=["constant", "run time"])
def test_four_offsets_of_a_gather(first):
    offsets = first, "int2(-1, 0)", "int2(0, 3)", "int2(2, -2)"
    body = f"int2 o = {first}; sum = ta.GatherGreen(ss, uv + 0.02, o, {', '.join(offsets[1:])});"
    module = repaired(fragment(body))
    assert len(module.find("OpImageGather")) == (4 if "uv" in first else 1)
    texels = ", ".join(f"ta.GatherGreen(ss, uv + 0.02, {offset}).w" for offset in offsets)
    assert_same_picture(module, fragment(f"sum = float4({texels});"))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("sum = tap(uv, 1) + tap(uv, int2(uv));", "which is known only at run time"),
        ("sum = tap(uv, uv.x > 0.5 ? 1 : 2);", "which is known only at run time"),
        ("for (int i = 0; i < 999; i++) sum += tap(uv, i & 3);", "at most 256 iterations"),
        ("int2 o; sum = tap(uv, o);", "undefined"),
    ],
)
def test_an_offset_that_cannot_be_constant_is_refused(body, cause):
    why = promises.refusal(fragment(body, TAP), "make-operands-constant")
    assert (why.code, "OpImageSampleImplicitLod" in why.instruction) == ("not-constant", True)
    assert why.message.startswith("its texel offset must be constant")
    assert cause in why.message


def test_variants_have_a_budget():
    module = fragment("sum = tap(uv, 1) + tap(uv, 2) + tap(uv, 3);", TAP)
    assert promises.refusal(module, "make-operands-constant:max-variants=2").code == "limit"


def chosen_textures(module):
    """The textures that each function which samples can reach."""
    return sorted(
        sorted(texture.name for texture in module.variables("UniformConstant")
               if texture.name != "ss" and any(user.function == function for user in texture.users))
        for function in module.functions
        if function.find("OpImageSampleImplicitLod", "OpImageSampleExplicitLod")
    )  # fmt: skip


def test_the_case_of_a_texture_chosen_by_a_literal():
    module = repaired(hlsl((cases.FOLDER / "vulkan/handle-constant-choice.hlsl").read_text()))
    assert chosen_textures(module) == [["ta"], ["tb"]]
    assert_same_picture(module, fragment("sum = ta.Sample(ss, uv) * tb.Sample(ss, uv);"))


@pytest.mark.parametrize(
    ("declarations", "body"),
    [
        (
            "static int which; float4 tap(float2 uv) { Texture2D<float4> t;"
            " switch (which) { case 0: t = ta; break; default: t = tb; }"
            " return t.Sample(ss, uv); }",
            f"which = 0; {STEP}tap(uv); which++; {STEP}tap(uv);",
        ),
        (
            "",
            "Texture2D<float4> both[2]; both[0] = ta; both[1] = tb;"
            f"for (int i = 0; i < 2; i++) {STEP}both[i].Sample(ss, uv);",
        ),
    ],
    ids=["static", "loop"],
)
def test_a_choice_of_textures_that_constants_decide_leaves_no_test(declarations, body):
    module = repaired(fragment(body, declarations))
    assert not module.find("OpBranchConditional", "OpSelect")
    assert len(module.find("OpImageSampleImplicitLod")) == 2
    assert_same_picture(module, fragment("sum = 2 * ta.Sample(ss, uv) + tb.Sample(ss, uv);"))


def test_a_scope_and_semantics_through_arguments():
    module = cases.compute(
        """%a = OpFunctionCall %uint %add %n1 %n0 %n
        %b = OpFunctionCall %uint %add %n2 %n0 %n3""",
        declarations="%F = OpTypeFunction %uint %uint %uint %uint",
        functions="""%add = OpFunction %uint None %F
            %scope = OpFunctionParameter %uint
            %order = OpFunctionParameter %uint
            %x = OpFunctionParameter %uint
            %body = OpLabel
            %cell = OpAccessChain %word_pointer %buffer %n0 %n1
            %old = OpAtomicIAdd %uint %cell %scope %order %x
            OpReturnValue %old
            OpFunctionEnd""",
    )
    module = repaired(module)
    assert [one.operand_definition(1).constant_value for one in module.find("OpAtomicIAdd")] == [
        1,
        2,
    ]
    assert oracles.results(module, [4]) == {4: 7}


def test_a_cluster_size_that_doubles_in_a_loop():
    source = """#extension GL_KHR_shader_subgroup_clustered : enable
        layout(local_size_x = 4) in; layout(binding = 0) buffer Out { uint words[]; };
        void main() {
            uint own = words[gl_LocalInvocationIndex];
            for (uint size = 1; size <= 4; size *= 2) own += subgroupClusteredAdd(own, 1);
            words[gl_LocalInvocationIndex] = own;
        }"""
    module = oracles.glsl(source)
    [add] = module.find("OpGroupNonUniformIAdd")
    [size] = (one for one in module.find("OpVariable") if one.name == "size")
    add.set_operand(3, add.insert_before("OpLoad", size, type=add.type))
    expected = np.array([1, 10, 100, 1000])
    for count in (1, 2, 4):
        expected += expected.reshape(-1, count).sum(axis=1).repeat(count)
    assert oracles.execute(repaired(module), [1, 10, 100, 1000]) == list(expected)


@pytest.mark.parametrize("target", ["vulkan", "webgpu"])
def test_a_member_index_that_is_computed(target):
    module = cases.compute(
        """%member = OpISub %uint %n1 %n1
        %cell = OpAccessChain %word_pointer %buffer %member %n1
        OpStore %cell %n"""
    )
    spvkit.legalize(module, target)
    oracles.assert_valid(module)
    assert oracles.results(module, [4]) == {4: 4}


def test_a_member_index_that_is_read_from_memory_is_refused():
    module = cases.compute("%cell = OpAccessChain %word_pointer %buffer %n %n1\nOpStore %cell %n")
    with pytest.raises(spvkit.RefusalError, match="its member index must be constant"):
        spvkit.legalize(module)
