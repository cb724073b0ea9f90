"""A refusal that names another pass is cured by that pass."""

from typing import NamedTuple

import pytest

import spvkit
from support import promises


class Case(NamedTuple):
    refusing: str
    body: str
    declarations: str = ""
    decorations: str = ""
    interface: str | None = None
    """With one, it is a fragment shader."""


def module_of(case):
    is_compute = case.interface is None
    return spvkit.assemble(f"""; Version: 1.3
        OpCapability VariablePointers
        OpCapability InputAttachment
        OpMemoryModel Logical GLSL450
        OpEntryPoint {"GLCompute" if is_compute else "Fragment"} %main "main" {case.interface or ""}
        OpExecutionMode %main {"LocalSize 1 1 1" if is_compute else "OriginUpperLeft"}
        OpDecorate %open SpecId 0
        {case.decorations}
        %void = OpTypeVoid
        %signature = OpTypeFunction %void
        %bool = OpTypeBool
        %uint = OpTypeInt 32 0
        %float = OpTypeFloat 32
        %vec4 = OpTypeVector %float 4
        %true = OpConstantTrue %bool
        %zero = OpConstant %uint 0
        %two = OpConstant %uint 2
        %origin = OpConstantNull %vec4
        %open = OpSpecConstant %uint 2
        {case.declarations}
        %main = OpFunction %void None %signature
        %entry = OpLabel
        {case.body}
        OpReturn
        OpFunctionEnd""")


def variable(name, storage_class, type):
    pointer = f"%{name}_pointer = OpTypePointer {storage_class} {type}"
    return f"{pointer}\n%{name} = OpVariable %{name}_pointer {storage_class}\n"


SHARED = variable("first", "Workgroup", "%uint") + "%second = OpVariable %first_pointer Workgroup"
MINIMUM = "%old = OpAtomicSMin %uint %first %two %zero %two\n"
CHOICE = "%chosen = OpSelect %first_pointer %true %first %second\n"
COMBINED = "%image = OpTypeImage %float 2D 0 0 0 1 Unknown\n%both = OpTypeSampledImage %image\n"
BOUND = "OpDecorate %bound DescriptorSet 0\nOpDecorate %bound Binding 0\n"

CASES = [
    Case("merge-barriers", "OpControlBarrier %open %two %zero"),
    Case("retype-atomics", f"{MINIMUM} {CHOICE} OpStore %chosen %two", SHARED),
    Case(
        "localize-operands",
        f"OpBranch %a\n%a = OpLabel\n{CHOICE} OpBranch %b\n%b = OpLabel\nOpStore %chosen %two",
        SHARED,
    ),
    Case(
        "lower-image-instructions",
        "%handle = OpLoad %both %bound\n%texels = OpImageGather %vec4 %handle %origin %open",
        COMBINED + variable("bound", "UniformConstant", "%both"),
        BOUND,
    ),
    Case(
        "split-combined-samplers",
        """%local = OpVariable %to_local Function
        %handle = OpLoad %both %bound
        OpStore %local %handle
        %parked = OpLoad %both %local
        %texels = OpImageGather %vec4 %parked %origin %zero""",
        f"{COMBINED} %to_local = OpTypePointer Function %both\n"
        + variable("bound", "UniformConstant", "%both"),
        BOUND,
    ),
    Case(
        "split-descriptor-arrays",
        "",
        f"{COMBINED} %row = OpTypeArray %both %open\n%rows = OpTypeArray %row %two\n"
        + variable("bound", "UniformConstant", "%rows"),
        BOUND,
    ),
    Case(
        "flatten-interfaces",
        "%all = OpLoad %array %colors",
        "%array = OpTypeArray %vec4 %open\n" + variable("colors", "Input", "%array"),
        "OpDecorate %colors Location 0",
        "%colors",
    ),
    Case(
        "fetch-input-attachments",
        """%all = OpLoad %block %built_ins
        %handle = OpLoad %image %bound
        %texel = OpImageRead %vec4 %handle %here""",
        """%block = OpTypeStruct %vec4
        %image = OpTypeImage %float SubpassData 0 0 0 2 Unknown
        %pair = OpTypeVector %uint 2
        %here = OpConstantNull %pair\n"""
        + variable("built_ins", "Input", "%block")
        + variable("bound", "UniformConstant", "%image"),
        f"""{BOUND} OpDecorate %bound InputAttachmentIndex 0
        OpDecorate %block Block
        OpMemberDecorate %block 0 BuiltIn FragCoord""",
        "%built_ins",
    ),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.refusing)
def test_the_pass_that_a_hint_names_cures_the_refusal(case):
    module = module_of(case)
    verb, cure, when = promises.refusal(module, case.refusing).hint.split()
    assert (verb, when) == ("run", "first")
    promises.rewrite(module, cure, case.refusing)
