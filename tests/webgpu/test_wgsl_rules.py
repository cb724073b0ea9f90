"""WGSL's own rules, where breaking one is rejected late or changes a result."""

import pytest

import spvkit
from support import cases, oracles, webgpu
from support.binaries import pack, unpack
from support.sampling import sample
from support.webgpu_target import assert_same_everywhere, direct_wgsl

DECLARATIONS = """
layout(binding = 0) buffer Words { uint words[]; };
layout(constant_id = 0) const float SCALE = 1.0;
layout(constant_id = 1) const int COUNT = 1;
layout(constant_id = 2) const bool IS_ON = true;
"""


def compute(body, *flags):
    return oracles.glsl(f"{DECLARATIONS}void main() {{ {body} }}", flags=flags)


def test_a_constant_float_is_converted_before_its_signedness_changes():
    body = "float x = -1.5, y = 3e9; words[0] = uint(int(x)); words[1] = int(uint(y)) >> 8;"
    # Variables without names are written in place.
    after = assert_same_everywhere(compute(body, "-g0"), {0: pack([0, 0])})
    assert list(unpack(after[0])) == [0xFFFFFFFF, 0xFFB2D05E]


@pytest.mark.parametrize(
    "body",
    [
        "float zero = 0.0; words[0] = uint(1.0 / zero);",
        "int at[2] = int[2](0, 40); words[0] = at[at[1]];",
        "float scale = SCALE; words[0] = uint(log(scale));",
        "int count = COUNT; words[0] = count << 4;",
        "bool is_on = IS_ON; words[0] = 7 / (is_on ? 2 : 0);",
    ],
)
def test_a_named_constant_cannot_fail_a_pipeline(body):
    text = direct_wgsl(compute(f"if (words[1] == COUNT) {{ {body} }}"))
    assert not webgpu.pipeline_complaint(text, constants={0: 0.0, 1: 1 << 30, 2: 0})


@pytest.mark.parametrize("first", ["%pair", "%null", "%of_null", "%of_table"])
def test_a_vector_can_be_made_of_constant_vectors(first):
    module = cases.compute(
        f"""%of_null = OpCompositeExtract %uvec2 %nulls 1
        %of_table = OpCompositeExtract %uvec2 %table 1 0
        %joined = OpCompositeConstruct %uvec4 {first} %pair
        %picked = OpVectorExtractDynamic %uint %joined %n
        OpStore %out %picked""",
        declarations="""%uvec2 = OpTypeVector %uint 2
        %uvec4 = OpTypeVector %uint 4
        %row = OpTypeArray %uvec2 %n2
        %rows = OpTypeArray %row %n2
        %pair = OpConstantComposite %uvec2 %n5 %n7
        %null = OpConstantNull %uvec2
        %nulls = OpConstantNull %row
        %pairs = OpConstantComposite %row %pair %null
        %table = OpConstantComposite %rows %pairs %nulls""",
    )
    assert assert_same_everywhere(module, {0: pack([3, 0])})[0] == pack([3, 7])


@pytest.mark.parametrize("is_local", [True, False], ids=["function", "private"])
def test_a_variable_is_refused_past_the_size_that_browsers_take(is_local):
    def shader(length):
        table, body = f"uvec3 table[{length}];", "table[words[0]].x = 1; words[1] = table[9].x;"
        main = f"void main() {{ {table} {body} }}"
        return oracles.glsl(DECLARATIONS + (main if is_local else table + main.replace(table, "")))

    # The drivers take many seconds to make this pipeline.
    assert not sample(webgpu.complaint, webgpu.pipeline_complaint)(direct_wgsl(shader(4096)))
    with pytest.raises(spvkit.RefusalError, match="65552 bytes"):
        direct_wgsl(shader(4097))
