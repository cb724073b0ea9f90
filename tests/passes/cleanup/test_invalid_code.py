"""Invalid code that nothing uses goes, and values of nearly the right type are converted."""

import pytest

import spvkit
from support import cases, oracles
from support.hlsl_pictures import RESOURCES, assert_same_picture, hlsl
from support.repairs import repaired

MAIN = "float4 main(float2 uv : TEXCOORD0) : SV_Target {{ {} return ta.Sample(ss, uv); }}"
COMPARING = "[[vk::binding(3)]] Texture2D<int4> ti; [[vk::binding(4)]] SamplerComparisonState sc;"


@pytest.mark.parametrize(
    ("declarations", "dead"),
    [
        ("", "float4 unused = tb.Sample(ss, uv, int2(uv));"),
        (COMPARING, "float unused = ti.SampleCmp(sc, uv, 0.5);"),
        ("", "int2x2 unused = int2x2(1, 2, 3, uv.x);"),
        ("static float4 kept; void f(float4 x) { kept = x; }", "f(tb.Sample(ss, uv, int2(uv)));"),
        ("struct S { int2x2 m; }; [[vk::binding(3)]] ConstantBuffer<S> unused;", ""),
    ],
    ids=["offset", "comparison", "matrix", "static", "resource"],
)
def test_dead_invalid_code_goes_and_valid_resources_stay(declarations, dead):
    original = hlsl(RESOURCES + declarations + MAIN.format(dead))
    module = repaired(original)
    assert {one.name for one in module.decorated("Binding")} == {
        one.name for one in original.decorated("Binding")
    } - {"unused"}
    assert_same_picture(module, hlsl(RESOURCES + MAIN.format("")))
    spvkit.legalize(original, "webgpu")
    assert spvkit.to_wgsl(original).count("textureSample") == 1


def test_a_dead_store_of_another_type_goes_and_a_live_one_is_an_error():
    parts = {
        "variables": "%v = OpVariable %local Function",
        "declarations": "%float = OpTypeFloat 32\n%local = OpTypePointer Function %float",
    }
    module = repaired(cases.compute("OpStore %v %n\nOpStore %out %n", **parts))
    assert oracles.results(module, [4]) == {4: 4}
    live = "OpStore %v %n\n%f = OpLoad %float %v\n%u = OpBitcast %uint %f\nOpStore %out %u"
    with pytest.raises(spvkit.CheckError):
        spvkit.legalize(cases.compute(live, **parts))


def test_dead_code_stays_if_it_is_valid():
    dead = "%dead = OpIMul %uint %n %n\n"
    assert not spvkit.legalize(cases.compute(dead)).changed
    unstructured = "OpBranchConditional %big %a %b\n%a = OpLabel\nOpBranch %b\n%b = OpLabel"
    assert repaired(cases.compute(dead + unstructured)).find("OpIMul")


def test_signs_and_twin_structs_are_converted():
    module = cases.compute(
        """%signed = OpLoad %int %in
        %pair = OpCompositeConstruct %A %signed %n3
        OpStore %v %pair
        %back = OpLoad %B %v
        %sum = OpFunctionCall %int %add %back
        OpStore %out %sum""",
        variables="%v = OpVariable %local Function",
        declarations="""%int = OpTypeInt 32 1
            %A = OpTypeStruct %uint %int
            %B = OpTypeStruct %int %int
            %local = OpTypePointer Function %B
            %F = OpTypeFunction %int %A""",
        functions="""%add = OpFunction %int None %F
            %p = OpFunctionParameter %A
            %body = OpLabel
            %x = OpCompositeExtract %int %p 0
            %y = OpCompositeExtract %int %p 1
            %z = OpISub %uint %x %y
            OpReturnValue %z
            OpFunctionEnd""",
    )
    assert oracles.results(repaired(module), [1, 9]) == {1: 2**32 - 2, 9: 6}


def test_code_of_another_stage_goes_if_constants_rule_it_out():
    def module(condition):
        return cases.compute(
            f"%r = OpFunctionCall %void %clip {condition}\nOpStore %out %n",
            declarations="%no = OpConstantFalse %bool\n%F = OpTypeFunction %void %bool",
            functions="""%clip = OpFunction %void None %F
                %is_fragment = OpFunctionParameter %bool
                %start = OpLabel
                OpSelectionMerge %end None
                OpBranchConditional %is_fragment %kill %end
                %kill = OpLabel
                OpKill
                %end = OpLabel
                OpReturn
                OpFunctionEnd""",
        )

    assert oracles.results(repaired(module("%no")), [4]) == {4: 4}
    with pytest.raises(spvkit.RefusalError, match="only for fragment shaders"):
        spvkit.legalize(module("%big"))
