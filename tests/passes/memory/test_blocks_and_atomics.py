"""Block decorations, memory semantics, and the types of atomics."""

import pytest

import spvkit
from support import cases, oracles, repairs

DOUBLE = "%twice = OpIAdd %uint %n %n\nOpStore %out %twice"
TYPES = """
%int = OpTypeInt 32 1
%minus = OpConstant %int -2
%uvec2 = OpTypeVector %uint 2
%steps = OpConstantComposite %uvec2 %n3 %n5
%zeros = OpConstantNull %uvec2
%to_pair = OpTypePointer Workgroup %uvec2
%pair = OpVariable %to_pair Workgroup
"""


@pytest.mark.parametrize("decoration", ["", "OpDecorate %Buffer BufferBlock"])
def test_a_storage_buffer_becomes_a_block(decoration):
    text = cases.shader(f"{DOUBLE}\nOpReturn").replace("OpDecorate %Buffer Block", decoration)
    repairs.assert_computes(spvkit.assemble(text, env="vulkan1.1"), [([4, 0], [4, 8])])


def test_a_buffer_block_moves_to_the_storage_class_that_replaced_it():
    text = cases.shader(f"{DOUBLE}\nOpReturn").replace(" Block", " BufferBlock")
    module = spvkit.assemble(text.replace("StorageBuffer", "Uniform"), env="vulkan1.2")
    assert repairs.assert_computes(module, [([4, 0], [4, 8])]).variables("StorageBuffer")


@pytest.mark.parametrize(
    ("instruction", "given", "allowed"),
    [
        ("%old = OpAtomicIAdd %uint %in %n1 %bits %n0", 0x40, 0),
        ("%old = OpAtomicIAdd %uint %in %n1 %bits %n0", 0x10, 0x48),
        ("%old = OpAtomicLoad %uint %in %n1 %bits", 0x50, 0x42),
        ("OpAtomicStore %in %n1 %bits %n", 0x48, 0x44),
        ("%old = OpAtomicCompareExchange %uint %in %n1 %bits %bits %n %n", 0x50, 0x42),
        ("OpControlBarrier %n2 %n2 %bits", 0x100, 0x108),
        ("OpControlBarrier %n2 %n2 %bits", 0x210, 0x248),
        ("OpControlBarrier %n2 %n2 %bits", 0x8, 0),
        ("OpMemoryBarrier %n2 %bits", 0x8, None),
    ],
)
def test_memory_semantics(instruction, given, allowed):
    declarations = f"%bits = OpConstant %uint {given}"
    module = cases.compute(f"{instruction}\n{DOUBLE}", declarations=declarations)
    result = repairs.assert_computes(module, [([4, 0], [4, 8])], on_webgpu=given == 0x40)
    found = [
        one for one in result.instructions if "Atomic" in one.opcode or "Barrier" in one.opcode
    ]
    position = 3 if "Compare" in instruction else 2
    semantics = [one.operand_definition(position).constant_value for one in found]
    assert semantics == [allowed] * (allowed is not None)


def test_an_atomic_takes_the_sign_of_its_memory():
    body = "%old = OpAtomicSMin %int %in %n1 %n0 %minus\nOpStore %out %old"
    repairs.assert_computes(cases.compute(body, declarations=TYPES), [([4, 0], [2**32 - 2, 4])])


def test_an_atomic_on_a_vector_acts_on_each_component():
    body = """
    OpStore %pair %zeros
    %first = OpAtomicIAdd %uvec2 %pair %n2 %n0 %steps
    %second = OpAtomicIAdd %uvec2 %pair %n2 %n0 %steps
    %now = OpLoad %uvec2 %pair
    %before = OpCompositeExtract %uint %second 0
    %after = OpCompositeExtract %uint %now 1
    OpStore %in %before
    OpStore %out %after
    """
    module = cases.compute(body, declarations=TYPES)
    repairs.assert_computes(module, [([0, 0], [3, 10])], on_webgpu=False)


def test_a_subgroup_operation_takes_the_sign_of_its_result():
    body = "%least = OpGroupNonUniformSMin %uint %n3 Reduce %minus\nOpStore %out %least"
    preamble = "OpCapability GroupNonUniformArithmetic"
    module = cases.compute(body, preamble=preamble, declarations=TYPES)
    repairs.assert_computes(module, [([0, 0], [0, 2**32 - 2])], on_webgpu=False)


@pytest.mark.parametrize(
    ("type", "opcode"), [("uvec2", "VectorShuffle"), ("uint", "CompositeExtract")]
)
def test_a_short_texel_is_cut_from_a_whole_one(type, opcode):
    declarations = f"""{TYPES}
    %Image = OpTypeImage %uint 2D 0 0 0 2 R32ui
    %to_image = OpTypePointer UniformConstant %Image
    %image = OpVariable %to_image UniformConstant
    """
    first = "OpCompositeExtract %uint %texel 0" if type == "uvec2" else "OpCopyObject %uint %texel"
    body = f"""
    %loaded = OpLoad %Image %image
    %texel = OpImageRead %{type} %loaded %zeros
    %first = {first}
    OpStore %out %first
    """
    annotations = "OpDecorate %image DescriptorSet 0\nOpDecorate %image Binding 1"
    module = cases.compute(body, annotations=annotations, declarations=declarations)
    [read] = repairs.repaired(module).find("OpImageRead")
    [cut] = read.users
    assert cut.opcode == f"Op{opcode}"
    assert [one for one in cut.operands if one != read.id] == ([0, 1] if type == "uvec2" else [0])


def block_of(members, body):
    source = f"layout(binding = 0) buffer Data {{ {members} }}; void main() {{ {body} }}"
    module = oracles.glsl(source)
    return module, module.variables("StorageBuffer")[0].type.element


@pytest.mark.parametrize(
    ("members", "body", "decoration"),
    [("uint x;", "x += 1;", "Offset"), ("mat2 m;", "m[0][0] = m[0][1];", "ColMajor")],
)
def test_a_layout_that_can_only_be_one(members, body, decoration):
    module, block = block_of(members, body)
    block.undecorate(decoration, member=0)
    repairs.assert_computes(module, [([1, 2, 3, 4], [2, 2, 3, 4])], on_webgpu=False)


def test_an_overlap_ends_with_the_member_that_nothing_uses():
    module, block = block_of("uint a; uint b[2]; uint c;", "c = a + 5;")
    block.decorate("Offset", 8, member=2)
    result = repairs.assert_computes(module, [([1, 0, 0], [1, 0, 6])])
    assert result.variables("StorageBuffer")[0].type.element.member_names == ("a", "c")
    module, block = block_of("uint a; uint b[2]; uint c;", "c = b[1];")
    block.decorate("Offset", 8, member=2)
    assert repairs.refusal(module).code == "layout-overlap"
