"""Small functions, each with one thing that restructuring has to get right."""

import pytest

import spvkit
from spvkit.passes import Structurize
from support import cases, oracles
from support.binaries import encode, without_merges
from support.cases import assemble
from support.promises import refusal, rewrite

STATED = [path for path in cases.paths("control-flow") if cases.stated_results(path)]


def results(module, inputs=range(6)):
    return [oracles.execute(module, [value, 0, 0, 0])[1] for value in inputs]


def loop_depth(instruction):
    constructs = instruction.function.constructs
    return sum(instruction.block in found.blocks for found in constructs if found.kind == "loop")


@pytest.mark.parametrize("path", STATED, ids=lambda path: path.stem)
def test_a_case_gives_its_stated_result(path):
    module = spvkit.load(path, env="vulkan1.1")
    assert oracles.complaint(module)
    additions = len(module.find("OpIAdd"))
    assert rewrite(module, "structurize").changed
    assert len(module.find("OpIAdd")) == additions
    stated = cases.stated_results(path)
    assert results(module, stated) == list(stated.values())


@pytest.mark.parametrize("name", ["loop-header-is-a-merge", "subgroup-op-before-break"])
def test_a_valid_function_is_untouched(name):
    assert not rewrite(cases.load(f"control-flow/{name}"), "structurize").changed


def test_a_declared_loop_keeps_its_break_path_while_another_fault_is_repaired():
    text = cases.text("control-flow/subgroup-op-before-break")
    text = text.replace("OpLoopMerge %exit %cont None", "OpLoopMerge %exit %cont DontUnroll")
    original = spvkit.assemble(text)
    dead_cycle = "%dead = OpLabel\nOpBranch %dead\nOpFunctionEnd"
    module = spvkit.assemble(text.replace("OpFunctionEnd", dead_cycle))
    assert rewrite(module, "structurize").changed
    assert [loop_depth(found) for found in module.find("OpGroupNonUniformIAdd")] == [1, 0]
    assert module.find("OpLoopMerge")[0].operands[2] == "DontUnroll"
    assert oracles.execute(module, [0] * 4) == oracles.execute(original, [0] * 4) == [401] * 4


def test_with_no_declared_loop_a_convergent_exit_goes_after_it():
    module = spvkit.load(without_merges(bytes(cases.load("control-flow/subgroup-op-before-break"))))
    rewrite(module, "structurize")
    assert oracles.execute(module, [0] * 4) == [404] * 4


def test_a_barrier_in_a_callee_keeps_an_exit_out_of_the_loop():
    module = assemble(
        """
        OpBranch %head
        %head = OpLabel
        OpBranchConditional %big %waits %latch
        %latch = OpLabel
        OpBranchConditional %big %head %done
        %waits = OpLabel
        %call = OpFunctionCall %void %wait
        OpBranch %done
        %done = OpLabel
        OpReturn""",
        functions=cases.function("wait", "OpControlBarrier %n2 %n2 %n0"),
    )
    rewrite(module, "structurize")
    assert loop_depth(module.find("OpFunctionCall")[0]) == 0


def test_handles_are_loaded_again_with_their_decorations():
    module = cases.load("control-flow/handles-across-a-join")
    rewrite(module, "structurize")
    assert {phi.type.kind for phi in module.find("OpPhi")} == {"Int"}
    operand = module.definition(module.find("OpImageSampleImplicitLod")[0].operands[0])
    assert operand.name == "combined"
    for opcode, position in (
        ("OpSampledImage", 0),
        ("OpLoad", 0),
        ("OpAccessChain", 1),
        ("OpPhi", 0),
    ):
        assert (operand.opcode, "NonUniform" in operand.decorations) == (opcode, True)
        operand = module.definition(operand.operands[position])


TWO_LONG_EXITS = """
    OpBranch %head
    %head = OpLabel
    %i = OpPhi %uint %n0 %entry %next %body
    %over = OpIEqual %bool %i %n3
    OpBranchConditional %over %missed %body
    %body = OpLabel
    {define}
    %next = OpIAdd %uint %i %n1
    %hit = OpIEqual %bool %i %n
    OpBranchConditional %hit %found %head
    %found = OpLabel
    OpControlBarrier %n2 %n2 %n0
    {use}
    OpReturn
    %missed = OpLabel
    OpControlBarrier %n2 %n2 %n0
    OpReturn"""


def test_a_variable_pointer_crosses_a_join():
    module = assemble(
        TWO_LONG_EXITS.format(
            define="%moving = OpPhi %word_pointer %out %head", use="OpStore %moving %next"
        ),
        preamble="OpCapability VariablePointersStorageBuffer",
    )
    rewrite(module, "structurize")
    assert results(module) == [1, 2, 3, 0, 0, 0]


def test_values_that_cross_a_wide_join_in_variables_are_stored_after_all_phis():
    count, width = 500, 300
    phis = "\n".join(
        f"%v{i} = OpPhi %uint %n %second\n%scope{i} = OpExtInst %void %debug DebugNoScope"
        for i in range(count)
    )
    exits = "\n".join(
        f"OpBranchConditional %big %use %on{i}\n%on{i} = OpLabel" for i in range(width)
    )
    sums = "\n".join(f"%sum{i + 1} = OpIAdd %uint %sum{i} %v{i}" for i in range(count))
    module = assemble(
        f"""
        OpBranch %head
        %head = OpLabel
        %zero = OpIEqual %bool %n %n0
        OpBranchConditional %zero %other %second
        %second = OpLabel
        OpBranchConditional %big %define %other
        %define = OpLabel
        {phis}
        {exits}
        OpBranch %head
        %use = OpLabel
        %sum0 = OpCopyObject %uint %n0
        {sums}
        OpStore %out %sum{count}
        OpReturn
        %other = OpLabel
        OpStore %out %n1
        OpReturn""",
        preamble='%debug = OpExtInstImport "OpenCL.DebugInfo.100"',
    )
    rewrite(module, "structurize")
    assert len(module.find("OpVariable")) > 1
    # Lavapipe does not know this set.
    for marker in (*module.find("OpExtInst"), *module.find("OpExtInstImport")):
        marker.erase()
    assert results(module, [3]) == [3 * count]


def test_a_value_that_may_only_be_stored_is_refused_with_a_hint():
    module = assemble(
        TWO_LONG_EXITS.format(
            define="%narrow = OpUConvert %ushort %i", use="%wide = OpUConvert %uint %narrow"
        ),
        preamble="OpCapability StorageBuffer16BitAccess",
        declarations="%ushort = OpTypeInt 16 0",
    )
    diagnostic = refusal(module, "structurize")
    assert diagnostic.code == "cannot-carry"
    assert "OpUConvert" in diagnostic.instruction
    assert "Int16" in diagnostic.hint


def test_a_branch_to_the_entry_block_leaves_variables_first():
    text = cases.shader(
        """
        %seen = OpLoad %uint %count
        %more = OpIAdd %uint %seen %n1
        OpStore %count %more
        OpStore %out %more
        %again = OpULessThan %bool %more %n
        OpBranchConditional %again %entry %done
        %done = OpLabel
        OpReturn""",
        declarations="%local = OpTypePointer Function %uint",
    )
    module = spvkit.assemble(
        text.replace("%in =", "%count = OpVariable %local Function %n0\n%in =")
    )
    rewrite(module, "structurize")
    assert results(module) == [1, 1, 2, 3, 4, 5]


def test_a_switch_on_64_bits_falls_through_backwards():
    module = assemble(
        """
        %wide = OpUConvert %ulong %n
        %key = OpShiftLeftLogical %ulong %wide %n32
        OpSelectionMerge %done None
        OpSwitch %key %done 4294967296 %first 8589934592 %second 12884901888 %second
        %second = OpLabel
        OpBranch %first
        %first = OpLabel
        %why = OpPhi %uint %n7 %entry %n9 %second
        OpStore %out %why
        OpBranch %done
        %done = OpLabel
        OpReturn""",
        preamble="OpCapability Int64",
        declarations="%ulong = OpTypeInt 64 0\n%n32 = OpConstant %uint 32",
    )
    rewrite(module, "structurize")
    assert results(module) == [0, 7, 9, 9, 0, 0]


def test_hints_weights_and_lines_stay_and_dead_names_go():
    module = assemble(
        """
        OpSelectionMerge %entry DontFlatten
        OpBranchConditional %big %then %done 3 5
        %dead = OpLabel
        %unused = OpIAdd %uint %n %n
        OpBranch %done
        %done = OpLabel
        %result = OpPhi %uint %n1 %entry %unused %dead %double %then
        OpStore %out %result
        OpReturn
        OpLine %file 12 0
        %then = OpLabel
        %double = OpIMul %uint %n %n2
        OpBranch %done""",
        annotations="""
        %file = OpString "shader.comp"
        OpName %unused "unused"
        OpDecorate %group RelaxedPrecision
        %group = OpDecorationGroup
        OpGroupDecorate %group %unused %double""",
    )
    rewrite(module, "structurize")
    assert results(module) == [1, 1, 1, 6, 8, 10]
    assert module.find("OpSelectionMerge")[0].operands[1] == "DontFlatten"
    assert module.find("OpBranchConditional")[0].operands[3:] == (3, 5)
    assert module.find("OpName") == ()
    [multiply] = module.find("OpIMul")
    assert "RelaxedPrecision" in multiply.decorations
    following = module.instructions[module.instructions.index(module.find("OpLine")[0]) + 1]
    assert following.block == multiply.block


def test_an_endless_loop_gets_an_unreachable_merge():
    module = assemble(
        """
        OpBranchConditional %big %spin %done
        %spin = OpLabel
        OpBranch %spin
        %done = OpLabel
        OpStore %out %n7
        OpReturn"""
    )
    rewrite(module, "structurize")
    [loop] = module.find("OpLoopMerge")
    assert not loop.block.merge_block.is_reachable
    assert results(module, [0]) == [7]


def test_equal_labels_are_repaired_from_version_1_6():
    text = cases.shader("OpBranchConditional %big %done %done\n%done = OpLabel\nOpReturn")
    assert not rewrite(spvkit.assemble(text), "structurize").changed
    module = spvkit.assemble(text.replace('"main"', '"main" %buffer'), env="vulkan1.3")
    assert rewrite(module, "structurize", env="vulkan1.3").changed


def test_a_kernel_is_structured_only_on_request():
    text = """
        OpCapability Addresses
        OpCapability Kernel
        OpMemoryModel Physical32 OpenCL
        OpEntryPoint Kernel %main "main"
        %void = OpTypeVoid
        %bool = OpTypeBool
        %signature = OpTypeFunction %void %bool
        %main = OpFunction %void None %signature
        %again = OpFunctionParameter %bool
        %entry = OpLabel
        OpBranch %loop
        %loop = OpLabel
        OpBranchConditional %again %loop %done
        %done = OpLabel
        OpReturn
        OpFunctionEnd"""
    module = spvkit.assemble(text)
    assert not rewrite(module, "structurize", env="spv1.3").changed
    rewrite(module, Structurize(kernels=True), env="spv1.3")
    assert len(module.find("OpLoopMerge")) == 1


UNSTRUCTURED = """
    OpBranchConditional %big %then %done
    %then = OpLabel
    %double = OpIAdd %uint %n %n
    OpBranch %done
    %done = OpLabel
    {}
    OpReturn"""


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        ("OpStore %out %double", "dominance"),
        ("OpStore %out %nothing", "undefined-id"),
        ("%x = OpPhi %uint %n %entry", "phi-entries"),
        ("%x = OpPhi %uint %n %entry %n1 %entry %n %then", "phi-entries"),
        ("OpBranch %n", "block-shape"),
    ],
)
def test_a_function_with_no_meaning_is_refused(fault, code):
    assert refusal(assemble(UNSTRUCTURED.format(fault)), "structurize").code == code


def test_a_refusal_names_the_function_the_instruction_and_the_line():
    annotations = '%file = OpString "shader.comp"\nOpName %main "main"'
    binary = bytes(
        assemble(UNSTRUCTURED.format("OpLine %file 7 0\nOpNop"), annotations=annotations)
    )
    position = binary.rindex(encode(0, []) + encode(253, []))
    module = spvkit.load(binary[:position] + encode(60000, [1]) + binary[position + 4 :])
    diagnostic = refusal(module, "structurize")
    assert (diagnostic.code, diagnostic.function) == ("unknown-instruction", "%main")
    assert diagnostic.source == "shader.comp:7"
    assert "60000" in diagnostic.instruction
