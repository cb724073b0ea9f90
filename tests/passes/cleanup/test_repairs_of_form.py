"""Kernel-only hints, repeated phi entries, late variables and missing requirements."""

import pytest

import spvkit
from support import cases, oracles, promises, repairs, webgpu, webgpu_target

LOCAL = "%local = OpTypePointer Function %uint"
DOUBLE = "%twice = OpIAdd %uint %n %n\nOpStore %out %twice"


def test_kernel_decorations():
    module = cases.load("vulkan/kernel-decorations")
    assert not repairs.repaired(module).find("OpDecorate")
    assert not webgpu.complaint(webgpu_target.direct_wgsl(module))
    promises.rewrite(module, "drop-kernel-hints")


def test_all_that_llvm_leaves_in_a_shader():
    preamble = (
        "OpCapability Linkage\nOpCapability Kernel\nOpCapability Addresses\nOpCapability Int8"
    )
    annotations = """
    OpExecutionMode %main VecTypeHint 0
    OpDecorate %kept Alignment 4
    OpDecorate %given FuncParamAttr NoCapture
    OpDecorate %given MaxByteOffset 4
    OpDecorate %double LinkageAttributes "double" Export
    """
    declarations = f"""{LOCAL}
    %byte = OpTypeInt 8 0
    %bytes = OpTypePointer Function %byte
    %takes = OpTypeFunction %void %local
    """
    functions = """
    %double = OpFunction %void None %takes
    %given = OpFunctionParameter %local
    %start = OpLabel
    %old = OpLoad %uint %given Aligned 4
    %new = OpIAdd %uint %old %old
    OpStore %given %new
    OpReturn
    OpFunctionEnd
    """
    body = """
    %raw = OpBitcast %bytes %kept
    OpLifetimeStart %raw 4
    OpStore %kept %n
    %call = OpFunctionCall %void %double %kept
    %got = OpLoad %uint %kept
    OpLifetimeStop %raw 4
    %next = OpInBoundsPtrAccessChain %word_pointer %in %n1
    OpStore %next %got
    """
    parts = {"annotations": annotations, "declarations": declarations, "functions": functions}
    module = cases.compute(
        body, preamble=preamble, variables="%kept = OpVariable %local Function", **parts
    )
    result = repairs.assert_computes(module, [([4, 0], [4, 8])])
    assert len(result.find("OpFunctionCall")) == 1


def test_a_kernel_keeps_its_hints():
    text = cases.text("vulkan/kernel-decorations").replace("GLCompute", "Kernel")
    assert not spvkit.run(spvkit.assemble(text), "drop-kernel-hints").changed


def test_a_phi_that_repeats_a_parent():
    path = cases.FOLDER / "vulkan/phi-repeats-parent.spvasm"
    runs = [([n, 0], [n, value]) for n, value in cases.stated_results(path).items()]
    assert len(runs) == 3
    repairs.assert_computes(spvkit.load(path), runs)
    promises.rewrite(spvkit.load(path), "merge-phi-entries")


def test_a_repeated_parent_in_unstructured_code():
    text = cases.text("vulkan/phi-repeats-parent").replace("OpSelectionMerge %join None", "")
    repairs.assert_computes(spvkit.assemble(text), [([2, 0], [2, 1])], on_webgpu=False)


def test_a_parent_with_two_values_is_refused():
    text = cases.text("vulkan/phi-repeats-parent").replace("%one %entry", "%two %entry", 1)
    assert repairs.refusal(spvkit.assemble(text)).code == "phi-entries"


def test_a_late_variable_is_initialized_where_it_stood():
    body = """
    OpBranch %loop
    %loop = OpLabel
    %turn = OpPhi %uint %n0 %entry %next %loop
    %sum = OpVariable %local Function %n5
    %old = OpLoad %uint %sum
    %new = OpIAdd %uint %old %turn
    OpStore %sum %new
    OpStore %out %new
    %next = OpIAdd %uint %turn %n1
    %goes_on = OpULessThan %bool %next %n
    OpLoopMerge %done %loop None
    OpBranchConditional %goes_on %loop %done
    %done = OpLabel
    """
    repairs.assert_computes(cases.compute(body, declarations=LOCAL), [([4, 0], [4, 8])])


@pytest.mark.parametrize(
    ("body", "declarations", "env", "declared"),
    [
        (
            "%wide = OpUConvert %long %n\n%sum = OpIAdd %long %wide %wide\n"
            "%got = OpUConvert %uint %sum",
            "%long = OpTypeInt 64 0",
            "vulkan1.1",
            {"Int64"},
        ),
        (
            "%own = OpGroupNonUniformIAdd %uint %n3 Reduce %n\n%got = OpIAdd %uint %own %n",
            "",
            "vulkan1.1",
            {"GroupNonUniformArithmetic"},
        ),
        ("%got = OpIAdd %uint %n %n", "", "vulkan1.0", {"SPV_KHR_storage_buffer_storage_class"}),
        (
            "%dot = OpUDot %uint %n %n2 PackedVectorFormat4x8Bit\n%got = OpCopyObject %uint %dot",
            "",
            "vulkan1.1",
            {"DotProduct", "DotProductInput4x8BitPacked", "SPV_KHR_integer_dot_product"},
        ),
    ],
)
def test_what_an_instruction_needs_is_declared(body, declarations, env, declared):
    module = cases.compute(f"{body}\nOpStore %out %got", declarations=declarations, env=env)
    result = repairs.assert_computes(module, [([4, 0], [4, 8])], on_webgpu=env == "vulkan1.0")
    assert {*result.capabilities, *result.extensions} == {"Shader", *declared}


def test_arithmetic_on_numbers_that_may_only_be_stored():
    body = """
    %small = OpUConvert %short %n
    %sum = OpIAdd %short %small %small
    %got = OpUConvert %uint %sum
    OpStore %out %got
    """
    preamble = "OpCapability StorageBuffer16BitAccess"
    module = cases.compute(body, preamble=preamble, declarations="%short = OpTypeInt 16 0")
    result = repairs.assert_computes(module, [([0x8001, 0], [0x8001, 2])], on_webgpu=False)
    assert "Int16" in result.capabilities


def test_a_capability_that_changes_the_memory_model_is_not_declared():
    module = cases.compute("%old = OpAtomicIAdd %uint %in %n5 %n0 %n1")
    assert "VulkanMemoryModel" in repairs.refusal(module).message


def test_idle_decorations():
    annotations = """
    OpDecorate %buffer Location 0
    OpDecorate %buffer Binding 0
    OpDecorate %Buffer GLSLShared
    OpDecorate %uint RelaxedPrecision
    """
    result = repairs.repaired(cases.compute(DOUBLE, annotations=annotations))
    assert len(result.find("OpDecorate")) == len(cases.compute(DOUBLE).find("OpDecorate"))
    assert oracles.results(result, [4]) == {4: 8}
    repairs.refusal(cases.compute(DOUBLE, annotations="OpDecorate %buffer Binding 1"))
