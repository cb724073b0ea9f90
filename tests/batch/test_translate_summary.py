"""The summary of `translate`: failures by cause, and what the host must know."""

import re
import tracemalloc
from types import SimpleNamespace

import pytest

from spvkit import Diagnostic
from spvkit.batch._results import Result
from spvkit.cli._summary import Summary
from support.command import spvkit_command

COMPUTE = """
OpCapability Shader
{capability}
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize {size} 1 1
{annotations}
%void = OpTypeVoid
%signature = OpTypeFunction %void
%uint = OpTypeInt 32 0
%zero = OpConstant %uint 0
{declarations}
%main = OpFunction %void None %signature
%entry = OpLabel
{body}
OpReturn
OpFunctionEnd
"""


def with_number(capability, type):
    return COMPUTE.format(
        capability=f"OpCapability {capability}",
        size=1,
        annotations="",
        declarations=f"%wide = {type}\n%one = OpConstant %wide 1\n"
        "%pointer = OpTypePointer Workgroup %wide\n%shared = OpVariable %pointer Workgroup",
        body="OpStore %shared %one",
    )


def demanding(size, buffer, constant):
    """It has two coherent buffers, a constant that must be frozen, and a large workgroup."""
    annotations = f"""
        OpName %a "{buffer}"
        OpName %length "{constant}"
        OpDecorate %length SpecId 3
        OpDecorate %block BufferBlock
        OpMemberDecorate %block 0 Offset 0
        OpDecorate %a DescriptorSet 0
        OpDecorate %a Binding 0
        OpDecorate %a Coherent
        OpDecorate %b DescriptorSet 0
        OpDecorate %b Binding 1
        OpDecorate %b Coherent"""
    declarations = """
        %length = OpSpecConstant %uint 4
        %array = OpTypeArray %uint %length
        %to_array = OpTypePointer Private %array
        %to_item = OpTypePointer Private %uint
        %items = OpVariable %to_array Private
        %block = OpTypeStruct %uint
        %to_block = OpTypePointer Uniform %block
        %to_member = OpTypePointer Uniform %uint
        %a = OpVariable %to_block Uniform
        %b = OpVariable %to_block Uniform"""
    body = """
        %item = OpAccessChain %to_item %items %zero
        OpStore %item %zero
        %in_a = OpAccessChain %to_member %a %zero
        OpStore %in_a %zero
        %in_b = OpAccessChain %to_member %b %zero
        OpStore %in_b %zero"""
    return COMPUTE.format(
        capability="", size=size, annotations=annotations, declarations=declarations, body=body
    )


def translated(folder, files, *flags, status=0):
    for name, text in files.items():
        (folder / f"{name}.spvasm").write_text(text)
    inputs = [f"{name}.spvasm" for name in files]
    arguments = "translate", *inputs, "-o", "out", "--target", "webgpu", "-j1", *flags
    return spvkit_command(*arguments, cwd=folder, status=status).stderr


def failed(code, message):
    diagnostics = (Diagnostic(code=code, message=message),)
    result = Result(input="a.spv", output=None, status="failed", diagnostics=diagnostics)
    outcome = SimpleNamespace(line="", status="failed", has_host=False)
    return SimpleNamespace(input="a.spv", outcome=outcome, resumed=False, result=lambda: result)


def counts(summary, capsys):
    summary.show()
    return [int(count) for count in re.findall(r"^ +(\d+)  \w", capsys.readouterr().err, re.M)]


def test_each_missing_feature_has_its_line(tmp_path):
    brain = with_number(
        'BFloat16TypeKHR\nOpExtension "SPV_KHR_bfloat16"', "OpTypeFloat 16 BFloat16KHR"
    )
    double = with_number("Float64", "OpTypeFloat 64")
    said = translated(tmp_path, {"a": double, "b": brain, "c": brain}, status=1)
    assert said.splitlines()[-4:-1] == [
        "failures by cause:",
        "      2  webgpu-inexpressible (BFloat16KHR floats), such as b.spvasm",
        "      1  webgpu-inexpressible (64-bit floats), such as a.spvasm",
    ]


# Each has two messages of one cause, and then one of another.
CAUSES = [
    (
        "webgpu-inexpressible",
        "WebGPU cannot express {}",
        ["a choice among 300 descriptors", "a choice among 4,096 descriptors", "mesh stages"],
    ),
    ("webgpu-inexpressible", "WebGPU cannot express {}-bit integers", [8, 8, 64]),
    (
        "missing-setting",
        "WebGPU needs the {}, which the module does not state",
        ["length of %lights", "length of %12", "format of %lights"],
    ),
    (
        "webgpu-unsupported",
        "naga cannot read it: {}",
        ["invalid id %4", "invalid id %51", "unsupported instruction Ordered at Function"],
    ),
    (
        "webgpu-invalid",
        "WebGPU rejects it: {}",
        [
            "Function [1] 'f' is invalid: Expression [14] is invalid: Type [3] can't be indexed",
            "Entry point main at Compute is invalid: Type [20] can't be indexed",
            "Function [1] 'f' is invalid: The condition [2] is not a boolean",
        ],
    ),
    (
        "spirv-val",
        "spirv-val rejects it for vulkan1.2: line {}",
        [
            "9: ID '5[%a]' has not been defined %7 = OpIAdd %int %a %a",
            "31: ID '12[%12]' has not been defined OpStore %x %12 Aligned 4",
            "9: Expected int scalar or vector type as Result Type: IAdd %7 = OpIAdd %float %a %a",
        ],
    ),
    (
        "recursion",
        "{}",
        ["a cycle: %f -> %f", "a cycle: %a -> %b -> %a", "%f is imported"],
    ),
    (
        "cannot-write",
        "cannot write it: {}",
        ["Permission denied", "Permission denied", "No space left on device"],
    ),
]


@pytest.mark.parametrize(("code", "template", "parts"), CAUSES, ids=[one[0] for one in CAUSES])
def test_a_code_is_split_by_cause_and_not_by_operand(code, template, parts, capsys):
    summary = Summary(False)
    for part in parts:
        summary.add(failed(code, template.format(part)))
    assert counts(summary, capsys) == [2, 1]


def test_what_the_host_must_know_is_counted_by_file_even_when_resumed(tmp_path):
    files = {"a": demanding(300, "lights", "N"), "b": demanding(512, "bones", "N")}
    *first, _ = translated(tmp_path, files).splitlines()
    assert first[0] == "differences from Vulkan:"
    assert first[1].startswith("      2  coherence, such as a.spvasm: ")
    assert first[2:] == [
        "frozen constants:",
        "      2  N, such as a.spvasm: frozen at 4",
        "limits to raise:",
        "      2  maxComputeInvocationsPerWorkgroup, such as b.spvasm: needs 512",
        "      2  maxComputeWorkgroupSizeX, such as b.spvasm: needs 512",
    ]
    *second, last = translated(tmp_path, files, "--resume").splitlines()
    assert second == first
    assert last.endswith("2 changed, 0 unchanged, 0 failed (2 skipped as up to date)")


def test_names_cannot_drive_the_terminal(tmp_path):
    said = translated(tmp_path, {"a": demanding(1, "\x1b]0;title\a", "\x1b[2J")})
    assert "1  \\x1b[2J, such as" in said
    assert said.replace("\n", "").isprintable()


def test_endless_causes_take_bounded_memory_and_hide_no_other_code(capsys):
    summary = Summary(False)
    tracemalloc.start()
    try:
        for number in range(10_000):
            summary.add(failed("internal", f"key_{number} is missing"))
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < 1 << 20
    for _ in range(2):
        summary.add(failed("timeout", "it was not done"))
    shown = counts(summary, capsys)
    assert shown[:2] == [9800, 2]
    assert len(shown) == 50


def test_a_result_with_nothing_to_tell_is_not_unpacked(capsys):
    summary = Summary(False)
    outcome = SimpleNamespace(line="", status="changed", has_host=False)
    summary.add(SimpleNamespace(input="a.spv", outcome=outcome, resumed=False, result=pytest.fail))
    summary.show()
    said = capsys.readouterr().err
    assert re.fullmatch(r"1 file in \S+ s: 1 changed, 0 unchanged, 0 failed\n", said)
