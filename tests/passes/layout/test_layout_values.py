"""The layout passes on whole values and their copies, in assembly that GLSL cannot produce."""

import pytest

from support import layouts
from support.layout_shells import assembled, block, with_index_one


@pytest.mark.parametrize("env", ["vulkan1.1", "vulkan1.2"])
def test_whole_copies_write_no_padding(env):
    module = layouts.rewrite(assembled("OpCopyMemory %a %b", env=env), env=env)
    found = layouts.execute(module)[0]
    assert found[144:160] == layouts.BUFFERS[1][144:148] + layouts.BUFFERS[0][148:160]


@pytest.mark.parametrize("between", ["", "OpStore %third %half"])
def test_a_copy_takes_what_was_there_when_it_was_loaded(between):
    body = f"""
        %third = OpAccessChain %to_float %b_floats %n2
        %all = OpLoad %Floats %b_floats
        {between}
        OpStore %a_floats %all"""
    layouts.rewrite(assembled(body))


def test_whole_values_with_natural_parts_leave_local_variables_plain():
    module = block(
        "%Items",
        ["0 Offset 0"],
        """%all = OpLoad %Data %data
        %new = OpCompositeInsert %Data %n %all 0 3 0 1
        OpStore %data %new""",
        declarations="""
            %Natural = OpTypeArray %uint %n2
            %Item = OpTypeStruct %Natural %mat2
            %Items = OpTypeArray %Item %n6""",
        head="""
            OpDecorate %Natural ArrayStride 4
            OpDecorate %Items ArrayStride 40
            OpMemberDecorate %Item 0 Offset 0
            OpMemberDecorate %Item 1 Offset 8
            OpMemberDecorate %Item 1 ColMajor
            OpMemberDecorate %Item 1 MatrixStride 16""",
        env="vulkan1.2",
    )
    assert layouts.rewrite(module, env="vulkan1.2", run=with_index_one).find("OpCopyLogical")


def test_copies_between_layouts_and_chains_of_chains():
    body = """
        OpCopyMemory %a_rows %b_wide
        OpCopyMemory %a_plain %b_rows
        OpCopyMemory %a_aligned %b_tight
        %same = OpCopyObject %to_Pairs %a_pairs
        %pair = OpInBoundsAccessChain %to_Pair %same %one
        %matrix = OpAccessChain %to_mat %pair %n0
        %column = OpAccessChain %to_vec3 %matrix %one
        %again = OpAccessChain %to_vec3 %column
        %copy = OpCopyObject %to_vec3 %again
        OpCopyMemory %copy %a_tight
        %scalar = OpAccessChain %to_float %copy %one
        OpStore %scalar %half"""
    layouts.rewrite(assembled(body))


def test_laid_out_values_in_constants_phis_selects_calls_and_variables():
    declarations = """
        %open = OpSpecConstant %float 3
        %column = OpSpecConstantComposite %vec3 %open %half %open
        %matrix = OpSpecConstantComposite %mat %column %column
        %special = OpSpecConstantComposite %Pair %matrix %open
        %no_matrix = OpConstantNull %mat
        %constant = OpConstantComposite %Pair %no_matrix %half
        %null = OpConstantNull %Pairs
        %private_Pairs = OpTypePointer Private %Pairs
        %private = OpVariable %private_Pairs Private %null
        %passing = OpTypeFunction %Pair %Pair"""
    body = """
        %loaded = OpLoad %Pairs %b_pairs
        %second = OpCompositeExtract %Pair %loaded 1
        OpSelectionMerge %merge None
        OpBranchConditional %yes %then %merge
        %then = OpLabel
        %passed = OpFunctionCall %Pair %pass %second
        OpBranch %merge
        %merge = OpLabel
        %joined = OpPhi %Pair %passed %then %constant %entry
        %chosen = OpSelect %Pair %yes %special %joined
        %built = OpCompositeConstruct %Pairs %joined %chosen
        %changed = OpCompositeInsert %Pairs %half %built 0 0 1 2
        %old = OpLoad %Pairs %private
        OpStore %b_pairs %old
        OpStore %private %changed
        OpCopyMemory %a_pairs %private"""
    functions = """
        %pass = OpFunction %Pair None %passing
        %given = OpFunctionParameter %Pair
        %start = OpLabel
        OpReturnValue %given
        OpFunctionEnd"""
    env = "vulkan1.1spv1.4"
    layouts.rewrite(assembled(body, functions, declarations=declarations, env=env), env=env)


def test_memory_operands_survive_and_stay_true():
    body = """
        %value = OpLoad %Pairs %b_pairs Volatile|Aligned 16
        OpStore %a_pairs %value Nontemporal
        OpCopyMemory %a_tight %b_tight MakePointerAvailable|NonPrivatePointer %n2
            MakePointerVisible|NonPrivatePointer %n2"""
    module = assembled(body, preamble="OpCapability VulkanMemoryModel", env="vulkan1.2")
    layouts.rewrite(module, env="vulkan1.2")
    loads = {load.operands[1:] for load in module.find("OpLoad")[1:]}
    assert {mask for mask, _ in loads} == {
        "Volatile|Aligned",
        "MakePointerVisible|NonPrivatePointer",
    }
    assert {n for mask, n in loads if "Aligned" in mask} == {4, 16}
    stores = {store.operands[2] for store in module.find("OpStore")}
    assert stores == {"Nontemporal", "MakePointerAvailable|NonPrivatePointer"}


def test_modf_into_a_row_major_column():
    body = """
        %column = OpAccessChain %to_vec3 %a_rows %one
        %value = OpLoad %vec3 %b_tight
        %fraction = OpExtInst %vec3 %glsl Modf %value %column
        OpStore %a_aligned %fraction"""
    layouts.rewrite(assembled(body))


def test_one_type_in_a_buffer_and_in_a_private_variable():
    declarations = """
        %private_Pairs = OpTypePointer Private %Pairs
        %private_vec3 = OpTypePointer Private %vec3
        %private = OpVariable %private_Pairs Private"""
    body = """
        OpCopyMemory %private %b_pairs
        %column = OpAccessChain %private_vec3 %private %one %n0 %one
        OpCopyMemory %column %a_tight
        OpCopyMemory %a_pairs %private"""
    layouts.rewrite(assembled(body, declarations=declarations))
