"""The layouts of unusual blocks: tight, overlapping, specialized, deep or between stages."""

import struct

import pytest

import spvkit
from support import layouts, oracles
from support.layout_shells import assembled, block, with_index_one
from support.layouts import PASSES
from support.promises import refusal


@pytest.mark.parametrize("storage_class", ["StorageBuffer", "BufferBlock", "Uniform"])
def test_a_member_inside_the_padding_of_a_last_element(storage_class):
    body = """
        %element = OpAccessChain %to_uint %data %n0 %n
        %value = OpLoad %uint %element
        %whole = OpLoad %Data %data
        %after = OpCompositeExtract %uint %whole 1
        %sum = OpIAdd %uint %value %after
        OpStore %out %sum"""
    if storage_class != "Uniform":
        body += "\nOpStore %data %whole\n%old = OpAtomicIAdd %uint %element %n1 %n0 %n7"
    module = block(
        "%Spaced %uint",
        ["0 Offset 0", "1 Offset 48"],
        body,
        storage_class,
        "%Spaced = OpTypeArray %uint %n2",
        "OpDecorate %Spaced ArrayStride 32",
    )
    layouts.rewrite(module, run=with_index_one)


@pytest.mark.parametrize("storage_class", ["StorageBuffer", "Uniform"])
@pytest.mark.parametrize("name", PASSES[:2])
def test_a_member_inside_the_padding_of_a_last_row(storage_class, name):
    body = """
        %element = OpAccessChain %to_float %data %n0 %n %n0
        %value = OpLoad %float %element
        %bits = OpBitcast %uint %value
        OpStore %out %bits"""
    decorations = ["0 Offset 0", "0 RowMajor", "0 MatrixStride 16", "1 Offset 24"]
    module = block("%mat2 %uint", decorations, body, storage_class)
    assert not layouts.faults(layouts.rewrite(module, name, run=with_index_one))


def test_overlapping_members_are_refused():
    module = block(
        "%Spaced %uint",
        ["0 Offset 0", "1 Offset 8"],
        "",
        declarations="%Spaced = OpTypeArray %uint %n2",
        head="OpDecorate %Spaced ArrayStride 32",
    )
    assert refusal(module, *PASSES).code == "cannot-lay-out"


@pytest.mark.parametrize("length", [2, 9])
def test_a_whole_array_of_a_specialized_length(length):
    body = """
        %whole = OpLoad %Data %data
        %changed = OpCompositeInsert %Data %n %whole 0 1
        OpStore %data %changed"""
    module = block(
        "%Spaced",
        ["0 Offset 0"],
        body,
        declarations="%length = OpSpecConstant %uint 4\n%Spaced = OpTypeArray %uint %length",
        head="OpDecorate %Spaced ArrayStride 8\nOpDecorate %length SpecId 0",
    )
    buffers = {0: struct.pack("<2I", 1, 0), 1: layouts.filled(1, 256)}
    layouts.rewrite(module, run=lambda m: layouts.execute(m, buffers, specialization={0: length}))


def nested(depth, width):
    types = ["%S0 = OpTypeStruct %mat2"]
    head = [f"OpMemberDecorate %S0 0 {one}" for one in ("Offset 0", "RowMajor", "MatrixStride 8")]
    for level in range(depth):
        types.append(f"%S{level + 1} = OpTypeStruct {f'%S{level} ' * width}")
        head += [
            f"OpMemberDecorate %S{level + 1} {n} Offset {n * 16 * width**level}"
            for n in range(width)
        ]
    body = "%whole = OpLoad %Data %data\nOpStore %data %whole"
    return block(
        f"%S{depth}", ["0 Offset 0"], body, "StorageBuffer", "\n".join(types), "\n".join(head)
    )


def test_deep_and_exponential_types_are_rewritten_or_refused():
    assert not layouts.faults(layouts.rewrite(nested(95, 1), run=None))
    assert refusal(nested(2000, 1), *PASSES).code == "limit"
    assert refusal(nested(26, 2), *PASSES).code == "limit"


def test_a_stage_interface_keeps_its_block_and_offsets():
    module = spvkit.assemble(
        """
        OpCapability Shader
        OpCapability TransformFeedback
        OpMemoryModel Logical GLSL450
        OpEntryPoint Vertex %main "main" %out
        OpExecutionMode %main Xfb
        OpDecorate %Out Block
        OpDecorate %out Location 0
        OpDecorate %out XfbBuffer 0
        OpDecorate %out XfbStride 32
        OpMemberDecorate %Out 0 Offset 4
        OpMemberDecorate %Out 0 RowMajor
        OpMemberDecorate %Out 0 MatrixStride 16
        %void = OpTypeVoid
        %float = OpTypeFloat 32
        %vec2 = OpTypeVector %float 2
        %mat2 = OpTypeMatrix %vec2 2
        %Out = OpTypeStruct %mat2
        %to_Out = OpTypePointer Output %Out
        %out = OpVariable %to_Out Output
        %signature = OpTypeFunction %void
        %main = OpFunction %void None %signature
        %entry = OpLabel
        OpReturn
        OpFunctionEnd""",
        env="vulkan1.1",
    )
    spvkit.run(module, *PASSES)
    assert not oracles.complaint(module, "vulkan1.1")
    [interface] = [type for type in module.types if type.kind == "Struct"]
    assert (interface.decorations, interface.member_decorations) == (
        {"Block": ()},
        ({"Offset": (4,)},),
    )


def test_the_layout_of_a_type():
    [data] = [found.as_type() for found in assembled("").decorated("Block")][:1]
    rows, wide, _, spaced, pairs, _, tight, _ = data.layout.members
    assert data.layout.size == 620
    assert (rows.row_major, rows.matrix_stride, rows.stride, rows.size) == (True, 16, 4, 48)
    assert (rows.element.stride, wide.element.stride) == (16, 4)
    assert (wide.row_major, wide.offset, wide.stride, wide.size) == (False, 48, 32, 64)
    assert (spaced.stride, spaced.size, spaced.element.size) == (16, 320, 4)
    assert (pairs.element.size, pairs.element.members[1].offset) == (40, 36)
    assert (tight.offset, tight.size) == (596, 12)
    assert rows.type.layout.size is None
