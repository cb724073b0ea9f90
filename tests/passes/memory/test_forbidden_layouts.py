"""Offsets and strides on the types of locals, Private and Workgroup variables, and descriptors."""

import pytest

import spvkit
from support import cases, oracles, promises, repairs, webgpu_target
from support.binaries import pack


def shader(body, storage_class, env, *, length=3, preamble="", initializer=""):
    """A buffer of two items, and `%kept`, which holds a third of the very same type."""
    is_local = storage_class == "Function"
    variable = f"%kept = OpVariable %to_kept {storage_class} {initializer}"
    listed = "" if env == "vulkan1.1" else "%buffer" if is_local else "%buffer %kept"
    text = f"""
    OpCapability Shader
    {preamble}
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main" {listed}
    OpExecutionMode %main LocalSize 1 1 1
    OpName %Item "Item"
    OpMemberName %Item 1 "words"
    OpDecorate %row ArrayStride 4
    OpMemberDecorate %Item 0 Offset 0
    OpMemberDecorate %Item 1 Offset 4
    OpDecorate %items ArrayStride {4 + 4 * length}
    OpDecorate %Buffer Block
    OpMemberDecorate %Buffer 0 Offset 0
    OpDecorate %buffer DescriptorSet 0
    OpDecorate %buffer Binding 0
    %void = OpTypeVoid
    %uint = OpTypeInt 32 0
    %n0 = OpConstant %uint 0
    %n1 = OpConstant %uint 1
    %n7 = OpConstant %uint 7
    %length = OpConstant %uint {length}
    %row = OpTypeArray %uint %length
    %Item = OpTypeStruct %uint %row
    %items = OpTypeRuntimeArray %Item
    %Buffer = OpTypeStruct %items
    %sevens = OpConstantComposite %row {" %n7" * length}
    %fixed = OpConstantComposite %Item %n1 %sevens
    %to_buffer = OpTypePointer StorageBuffer %Buffer
    %to_item = OpTypePointer StorageBuffer %Item
    %to_kept = OpTypePointer {storage_class} %Item
    %to_row = OpTypePointer {storage_class} %row
    %to_word = OpTypePointer {storage_class} %uint
    %signature = OpTypeFunction %void
    %edits = OpTypeFunction %Item %to_kept
    %buffer = OpVariable %to_buffer StorageBuffer
    {"" if is_local else variable}
    %edit = OpFunction %Item None %edits
    %given = OpFunctionParameter %to_kept
    %edit_entry = OpLabel
    %word = OpAccessChain %to_word %given %n1 %n1
    OpStore %word %n0
    %whole = OpLoad %Item %given
    OpReturnValue %whole
    OpFunctionEnd
    %main = OpFunction %void None %signature
    %entry = OpLabel
    {variable if is_local else ""}
    %first = OpAccessChain %to_item %buffer %n0 %n0
    %second = OpAccessChain %to_item %buffer %n0 %n1
    {body}
    %edited = OpFunctionCall %Item %edit %kept
    OpStore %second %edited
    OpReturn
    OpFunctionEnd
    """
    return spvkit.assemble(text, env=env)


def run_of(length):
    item = list(range(1, length + 2))
    return [(item + [9] * len(item), [*item, 1, 2, 0, *item[3:]])]


def test_a_type_that_only_shared_memory_has_just_loses_its_stride():
    module = cases.load("vulkan/workgroup-explicit-layout")
    result = repairs.assert_computes(module, [([0], [7])])
    assert len(result.instructions) == len(module.instructions) - 1
    promises.rewrite(module, "strip-forbidden-layouts")


def test_a_type_that_a_buffer_has_too_gets_a_twin():
    module = spvkit.assemble(cases.text("vulkan/local-explicit-layout"))
    result = repairs.assert_computes(module, [([1, 2], [2, 2])])
    assert len(result.find("OpCopyLogical")) == 1
    promises.rewrite(module, "strip-forbidden-layouts", env="vulkan1.2")


@pytest.mark.parametrize(
    ("storage_class", "env", "length"),
    [
        ("Function", "vulkan1.2", 3),
        ("Private", "vulkan1.3", 3),
        ("Workgroup", "vulkan1.1spv1.4", 3),
        ("Workgroup", "vulkan1.1", 3),
        ("Workgroup", "vulkan1.1", 40),
    ],
)
def test_values_are_converted_through_copies_and_calls(storage_class, env, length):
    module = shader("OpCopyMemory %kept %first", storage_class, env, length=length)
    result = repairs.assert_computes(module, run_of(length), on_webgpu=env == "vulkan1.1")
    assert bool(result.find("OpCopyLogical")) == (env != "vulkan1.1")
    assert len(result.find("OpCompositeExtract")) < 16
    assert [one.member_names for one in result.types if one.name == "Item"] == [(None, "words")] * 2


@pytest.mark.parametrize(
    ("body", "initializer"),
    [
        ("", "%fixed"),
        ("OpStore %kept %fixed", ""),
        ("%part = OpAccessChain %to_row %kept %n1\nOpStore %part %sevens", "%fixed"),
    ],
)
def test_constants_and_initializers_follow(body, initializer):
    module = shader(body, "Private", "vulkan1.2", initializer=initializer)
    runs = [([0] * 8, [0, 0, 0, 0, 1, 7, 0, 7])]
    result = repairs.assert_computes(module, runs, on_webgpu=not body)
    assert len(result.find("OpCopyLogical")) == 1


EXPLICIT = """OpCapability WorkgroupMemoryExplicitLayoutKHR
OpExtension "SPV_KHR_workgroup_memory_explicit_layout"
"""


@pytest.mark.parametrize(
    ("storage_class", "env", "preamble"),
    [
        ("Function", "vulkan1.1spv1.4", ""),
        ("Private", "vulkan1.1", ""),
        ("Workgroup", "vulkan1.2", EXPLICIT),
    ],
)
def test_a_layout_that_is_allowed_stays(storage_class, env, preamble):
    module = shader("OpCopyMemory %kept %first", storage_class, env, preamble=preamble)
    oracles.assert_valid(module, env)
    assert not spvkit.run(module, "strip-forbidden-layouts").changed


def test_webgpu_takes_a_workgroup_layout_outside_a_block():
    module = shader("OpCopyMemory %kept %first", "Workgroup", "vulkan1.2", preamble=EXPLICIT)
    [(before, after)] = run_of(3)
    webgpu_target.assert_translation_leaves(module, {0: pack(after)}, {0: pack(before)})


def test_arrays_of_descriptors_lose_their_strides():
    valid = oracles.glsl(
        """
        layout(binding = 0) buffer B { uint x; } buffers[2];
        layout(binding = 1) uniform usampler2D textures[3];
        void main() { buffers[1].x = texelFetch(textures[2], ivec2(0), 0).x; }
        """
    )
    module = valid.copy()
    for array in module.find("OpTypeArray"):
        array.decorate("ArrayStride", 4)
    assert bytes(repairs.repaired(module)) == bytes(valid)


def test_a_stride_on_the_type_of_a_chain_is_no_fault():
    module = cases.compute(
        "%p = OpAccessChain %to_word %local %n\nOpStore %p %n",
        variables="%local = OpVariable %to_row Function",
        annotations="OpDecorate %to_word ArrayStride 4",
        declarations="""%row = OpTypeArray %uint %n3
            %to_row = OpTypePointer Function %row
            %to_word = OpTypePointer Function %uint""",
        env="vulkan1.2",
    )
    spvkit.run(module, "list-interfaces")
    oracles.assert_valid(module, "vulkan1.2")
    assert not spvkit.legalize(module).changed
