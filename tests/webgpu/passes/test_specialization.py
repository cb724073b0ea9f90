"""Specialization constants: each result is compared with what Vulkan makes of the input."""

import random
import struct

import pytest

import spvkit
from spvkit.passes import webgpu as passes
from support import cases, oracles, webgpu
from support.binaries import pack, unpack
from support.oracles import glsl
from support.promises import refusal, rewrite
from support.webgpu_target import forms, legalize

FREEZE = passes.FreezeSpecConstants()
ALL = (
    FREEZE,
    passes.ResolveWorkgroupSize(),
    passes.EvaluateSpecConstants(),
    passes.ShieldOverrides(),
)
BUFFER = "layout(binding = 0) buffer B { int words[]; };"


def frozen(notes):
    return {note.spec_id: note.value for note in notes if note.code == "frozen-constant"}


def assert_agrees(module, count, *, overrides=None, constants=None):
    """`constants` are given to the target, `overrides` to the pipeline. Return what is frozen."""
    given = {str(key): value for key, value in (constants or {}).items()}
    values = {**(constants or {}), **(overrides or {})}
    expected = oracles.execute(module, [0] * count, specialization=values)
    rewritten = module.copy()
    rewrite(rewritten, passes.SetSpecConstants(given), *ALL)
    assert oracles.execute(rewritten, [0] * count, specialization=overrides) == expected
    notes = legalize(module, constants=given)
    for code in forms(module):
        assert (
            unpack(webgpu.execute(code, {0: pack([0] * count)}, constants=overrides)[0]) == expected
        )
    return frozen(notes)


@pytest.mark.parametrize(
    ("name", "options", "overrides", "expected", "fixed"),
    [
        ("spec-constant-op", {}, {0: 21}, {1: struct.pack("<f", 42)}, {}),
        ("spec-constant-op", {"0": 5}, None, {1: struct.pack("<f", 10)}, {}),
        ("spec-constant-array-size", {}, None, {1: struct.pack("<f", 7)}, {0: 4}),
        ("spec-constant-workgroup-size", {}, None, {0: pack([4])}, {0: 4}),
        ("spec-constant-workgroup-size", {"0": 9}, None, {0: pack([9])}, {0: 9}),
        ("workgroup-size-builtin", {}, None, {0: pack([4])}, {}),
    ],
)
def test_cases(name, options, overrides, expected, fixed):
    module = cases.load(f"webgpu/{name}")
    assert frozen(legalize(module, constants=options)) == fixed
    oracles.assert_valid(module)
    for code in forms(module):
        assert (
            webgpu.execute(code, dict.fromkeys(expected, bytes(4)), constants=overrides) == expected
        )


MIXED = f"""{BUFFER}
    layout(constant_id = 0) const int a = 3; layout(constant_id = 1) const bool flag = false;
    layout(constant_id = 2) const int size = 2; layout(constant_id = 3) const float scale = 1.5;
    const ivec3 v = ivec3(a, a * size, 7); const int picked = flag ? v.y : -a;
    int table[size + 1];
    int twice() {{ return v.zyx.y * 2; }}
    void main() {{ table[size] = picked;
        words[0] = table[table.length() - 1]; words[1] = twice(); words[2] = int(scale * 4);
        words[3] = a > 4 ? v.x : table.length(); }}"""


@pytest.mark.parametrize(
    ("overrides", "constants"),
    [({}, {}), ({0: 11, 1: True, 3: 2.25}, {2: 5}), ({1: True}, {0: -6, 3: 8.0})],
)
def test_only_what_sizes_an_array_is_frozen(overrides, constants):
    fixed = assert_agrees(glsl(MIXED), 4, overrides=overrides, constants=constants)
    assert fixed == {2: constants.get(2, 2)}


def test_values_are_given_by_name_too():
    assert frozen(legalize(glsl(MIXED), constants={"size": 6, "absent": 1})) == {2: 6}


@pytest.mark.parametrize(
    "given", [{"size": 1.5}, {"a": 2**31}, {"flag": 2}, {"size": -1}, {"scale": 1e40}]
)
def test_a_value_that_does_not_fit_is_refused(given):
    assert refusal(glsl(MIXED), passes.SetSpecConstants(given), FREEZE).code == "wrong-setting"


@pytest.mark.parametrize("divisor", [1, 4])
def test_an_override_cannot_fail_the_pipeline(divisor):
    source = f"""{BUFFER} layout(constant_id = 0) const int d = 1; int small[2];
        void main() {{ if (d > 1) words[0] = 12 / (d - 1); if (d < 2) words[1] = small[d] = 3; }}"""
    assert assert_agrees(glsl(source), 2, overrides={0: divisor}) == {}


def test_code_for_other_values_may_index_out_of_bounds():
    source = f"""{BUFFER} layout(constant_id = 0) const int n = 1; int sized[n]; int small[2];
        void main() {{ words[0] = sized[0] = 5; if (n < 2) words[0] = small[n] = 3; }}"""
    assert assert_agrees(glsl(source), 1, constants={0: 7}) == {0: 7}


def test_initializers():
    text = cases.shader(
        """%first = OpLoad %uint %local
        %pair = OpLoad %uvec2 %global
        %second = OpCompositeExtract %uint %pair 1
        OpStore %in %first
        OpStore %out %second
        OpReturn""",
        annotations="OpDecorate %a SpecId 0",
        declarations="""%a = OpSpecConstant %uint 2
        %sum = OpSpecConstantOp %uint IAdd %a %n3
        %uvec2 = OpTypeVector %uint 2
        %both = OpSpecConstantComposite %uvec2 %sum %a
        %private = OpTypePointer Private %uvec2
        %function = OpTypePointer Function %uint
        %global = OpVariable %private Private %both""",
    ).replace("%in =", "%local = OpVariable %function Function %sum\n%in =")
    module = spvkit.assemble(text, env="vulkan1.1")
    assert assert_agrees(module, 2, overrides={0: 40}) == {}


@pytest.mark.parametrize(
    ("second", "spec_id", "overrides", "fixed"),
    [
        ("%uint 2", 0, {0: 9}, {}),
        ("%int 2", 0, {0: 9}, {}),
        ("%uint 3", 0, {}, {0: 3}),
        ("%uint 3", 70000, {0: 9}, {70000: 3}),
    ],
)
def test_shared_and_high_ids(second, spec_id, overrides, fixed):
    module = cases.compute(
        "%sum = OpIAdd %uint %a %b\nOpStore %out %sum",
        annotations=f"OpDecorate %a SpecId 0\nOpDecorate %b SpecId {spec_id}",
        declarations=f"""%int = OpTypeInt 32 1
        %a = OpSpecConstant %uint 2
        %b = OpSpecConstant {second}""",
    )
    notes = rewrite(module, *ALL).passes[0].notes
    assert frozen(notes) == fixed
    expected = overrides.get(0, 2) + fixed.get(spec_id, overrides.get(0))
    assert oracles.execute(module, [0, 0], specialization=overrides)[1] == expected
    assert len(module.decorated("SpecId")) == (0 not in fixed)


def test_a_wide_constant_is_no_obstacle_if_only_its_narrow_result_is_used():
    source = f"""#extension GL_ARB_gpu_shader_int64 : require
        {BUFFER} layout(constant_id = 4) const int64_t wide = 1;
        const int high = int(wide >> 32); void main() {{ words[0] = high; }}"""
    assert assert_agrees(glsl(source), 1, constants={4: 5 << 32}) == {4: 5 << 32}


def test_local_size_ids():
    source = f"""#version 460
        {BUFFER} layout(local_size_x_id = 0, local_size_y = 2) in;
        void main() {{ atomicAdd(words[0], int(gl_WorkGroupSize.x)); }}"""
    module = oracles.glslang(source, env="vulkan1.3")
    assert module.find("OpExecutionModeId")
    assert frozen(legalize(module, constants={"0": 3})) == {0: 3}
    oracles.assert_valid(module, "vulkan1.3")
    for code in forms(module):
        assert webgpu.execute(code, {0: bytes(4)})[0] == pack([18])


def test_image_operands_are_frozen():
    source = """layout(constant_id = 0) const int shift = 1;
        layout(constant_id = 1) const float lod = 0;
        layout(binding = 0) uniform texture2D t; layout(binding = 1) uniform sampler s;
        layout(location = 0) out vec4 color;
        void main() { color = textureLodOffset(sampler2D(t, s), vec2(0), lod, ivec2(shift, 0)); }"""
    assert frozen(rewrite(glsl(source, "frag"), *ALL).passes[0].notes) == {0: 1}


ARITHMETIC = ["IAdd", "ISub", "IMul", "UDiv", "SDiv", "UMod", "SRem", "SMod"]
ARITHMETIC += ["BitwiseAnd", "BitwiseOr", "BitwiseXor"]
SHIFTS = ["ShiftLeftLogical", "ShiftRightLogical", "ShiftRightArithmetic"]
ORDERS = [
    f"{sign}{way}Than{end}" for sign in "SU" for way in ("Less", "Greater") for end in ("", "Equal")
]


def test_folding_agrees_with_the_driver():
    choose = random.Random(1).choice
    numbers = [1, 5, 31, 1000003, 2**31 - 1, 2**31 + 1, 2**32 - 7, 2**32 - 1000]
    lines = [f"%s{number} = OpSpecConstant %uint {number}" for number in numbers]
    lines += ["%uvec2 = OpTypeVector %uint 2", "%null = OpConstantNull %uvec2"]
    operations = [
        *ARITHMETIC,
        *SHIFTS,
        *ORDERS,
        "IEqual",
        "INotEqual",
        "Not",
        "SNegate",
        "vector",
    ] * 8
    body = []
    for at, name in enumerate(operations):
        left, right = choose(numbers), choose(numbers[:3] if name in SHIFTS else numbers)
        operands = f"%s{left}" if name in ("Not", "SNegate") else f"%s{left} %s{right}"
        if name == "vector":
            lines += [
                f"%a{at} = OpSpecConstantComposite %uvec2 {operands}",
                f"%b{at} = OpSpecConstantOp %uvec2 CompositeInsert %s5 %null 1",
                f"%c{at} = OpSpecConstantOp %uvec2 VectorShuffle %a{at} %b{at} 3 {at % 3}",
                f"%d{at} = OpSpecConstantOp %uvec2 ISub %c{at} %a{at}",
                f"%r{at} = OpSpecConstantOp %uint CompositeExtract %d{at} {choose([0, 1])}",
            ]
        elif name.endswith(("Equal", "Than")):
            lines.append(f"%c{at} = OpSpecConstantOp %bool {name} {operands}")
            lines.append(f"%r{at} = OpSpecConstantOp %uint Select %c{at} %n1 %n2")
        else:
            lines.append(f"%r{at} = OpSpecConstantOp %uint {name} {operands}")
        lines.append(f"%i{at} = OpConstant %uint {at}")
        body.append(
            f"%p{at} = OpAccessChain %word_pointer %buffer %n0 %i{at}\nOpStore %p{at} %r{at}"
        )
    module = cases.compute("\n".join(body), declarations="\n".join(lines))
    expected = oracles.execute(module, [0] * len(operations))
    rewrite(module, FREEZE)
    assert not module.find("OpSpecConstantOp")
    assert oracles.execute(module, [0] * len(operations)) == expected


@pytest.mark.parametrize("value", [2**31 - 1, -(2**31), 40])
def test_arithmetic_on_overrides_wraps(value):
    source = f"""{BUFFER} layout(constant_id = 0) const int a = 1;
        void main() {{ words[0] = a + a; words[1] = a * a; words[2] = -a; words[3] = 5 - a;
            words[4] = int(uint(a) * 3u - 200u); }}"""
    assert assert_agrees(glsl(source), 5, overrides={0: value}) == {}
