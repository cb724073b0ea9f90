"""The corners of splitting blocks and edges, and of liveness."""

import pytest

import spvkit
from spvkit.passes import SplitBlocks
from support import cases, graphs, oracles, shapes
from support.binaries import pack, unpack
from support.diagnostics import refusal_of
from support.promises import refusal, rewrite


def of_graph(successors, merges, switches=()):
    """A module with this graph, and its blocks by number."""
    order = list(range(len(successors)))
    module = spvkit.assemble(shapes.skeleton(graphs.Graph(successors, {*switches}, merges, order)))
    oracles.assert_valid(module)
    return module, module.functions[0].blocks


def opcodes(block):
    return [found.opcode for found in block.instructions]


DO_WHILE = [[1], [2], [4, 3], [1, 4], []], {1: (4, 3)}
WHILE_WITH_BREAK = [[1], [2, 5], [5, 3], [4], [1], []], {1: (5, 4)}
ONE_BLOCK_LOOP = [[1], [1, 2], []], {1: (2, 1)}
FALL_THROUGH = [[3, 1, 2], [2], [3], []], {0: (3,)}, [0]
LEAVES_AN_IF = [[1, 3], [3, 2], [3], []], {0: (3,)}
NAMED_EARLIER = [[1, 2], [2, 3], [4], [4], []], {0: (4,)}


@pytest.mark.parametrize(
    ("graph", "edge", "reason"),
    [
        (DO_WHILE, (3, 4), "back-edge block"),
        (DO_WHILE, (3, 1), "back-edge block"),
        (FALL_THROUGH, (0, 2), "falls into"),
        (LEAVES_AN_IF, (1, 3), "nested selection"),
        (NAMED_EARLIER, (0, 2), "no selection merge"),
    ],
)
def test_an_edge_that_can_take_no_block_is_refused_and_reported(graph, edge, reason):
    module, blocks = of_graph(*graph)
    source, target = (blocks[number] for number in edge)
    assert not source.can_split_edge(target)
    diagnostic = refusal_of(lambda _: source.split_edge(target), module)
    assert (diagnostic.code, reason in diagnostic.message) == ("cannot-split", True)
    [report] = rewrite(module, "split-critical-edges")
    assert target in source.successors
    assert any(note.code == "edge-left" and reason in note.message for note in report.notes)


@pytest.mark.parametrize("source", [1, 2], ids=["loop header", "break"])
def test_an_exit_with_no_merge_gets_a_selection(source):
    module, blocks = of_graph(*WHILE_WITH_BREAK)
    [fork] = blocks[source].split_edge(blocks[5]).predecessors
    assert fork.merge_block == blocks[source + 1]
    assert blocks[1].continue_target == blocks[4]
    oracles.assert_valid(module)


def test_duplicate_switch_targets_share_one_new_block():
    module, blocks = of_graph([[2, 1, 2, 2], [2], []], {0: (2,)}, [0])
    middle = blocks[0].split_edge(blocks[2])
    assert blocks[0].terminator.operands.count(middle.id) == 3
    assert blocks[0].merge_block == blocks[2]
    oracles.assert_valid(module)


@pytest.mark.parametrize("target", [1, 2], ids=["back edge", "exit"])
def test_a_loop_of_one_block_gets_a_continue_target(target):
    module, blocks = of_graph(*ONE_BLOCK_LOOP)
    blocks[1].split_edge(blocks[target])
    assert opcodes(blocks[1].continue_target) == ["OpBranch"]
    oracles.assert_valid(module)


def test_a_loop_merge_stays_on_the_target_of_the_back_edge():
    module, (_, header, merge) = of_graph(*ONE_BLOCK_LOOP)
    second = header.split(header.instructions[1])
    assert opcodes(header) == ["OpPhi", "OpLoopMerge", "OpBranch"]
    assert (header.continue_target, second.successors) == (second, (header, merge))
    oracles.assert_valid(module)


def test_a_selection_merge_goes_with_its_branch():
    module, blocks = of_graph(*LEAVES_AN_IF)
    second = blocks[0].split(blocks[0].terminator)
    assert opcodes(second) == ["OpSelectionMerge", "OpBranchConditional"]
    oracles.assert_valid(module)


def test_unreachable_blocks_are_split_too():
    module, blocks = of_graph([[2], [2, 3], [3], []], {})
    rewrite(module, "split-critical-edges", "split-blocks:opcodes=OpIAdd")
    assert not {*blocks[1].successors} & {*blocks}


def test_a_kernel_loses_every_critical_edge():
    text = shapes.skeleton(graphs.Graph(DO_WHILE[0]))
    header = "OpCapability Kernel\nOpCapability Addresses\nOpMemoryModel Physical32 OpenCL\n"
    module = spvkit.assemble(
        header + 'OpEntryPoint Kernel %main "main"\n' + text[text.index("%void") :]
    )
    [report] = rewrite(module, "split-critical-edges", env="spv1.6")
    assert [note.message for note in report.notes] == ["split 3 critical edges"]


VARIABLES = cases.shader(
    "%value = OpFunctionCall %void %f\nOpReturn",
    declarations="%local_pointer = OpTypePointer Function %uint",
    functions=cases.function(
        "f",
        """%a = OpVariable %local_pointer Function
        %b = OpVariable %local_pointer Function
        OpStore %a %n1
        OpBranch %next
        %next = OpLabel
        %phi = OpPhi %uint %n1 %f_entry
        OpStore %b %phi""",
    ),
)


@pytest.mark.parametrize("opcode", ["OpVariable", "OpPhi"])
def test_phis_and_variables_stay_first(opcode):
    module = spvkit.assemble(VARIABLES)
    last = module.find(opcode)[-1]
    assert refusal_of(lambda _: last.block.split(last), module).code == "cannot-split"
    [report] = rewrite(module, SplitBlocks((opcode,)))
    assert (report.changed, [note.code for note in report.notes]) == (False, ["not-isolated"])
    rewrite(module, "split-blocks:opcodes=OpStore")
    assert [opcodes(store.block)[:-1] for store in module.find("OpStore")] == [["OpStore"]] * 2


def test_wrong_calls_are_usage_errors():
    module, blocks = of_graph(*DO_WHILE)
    _, foreign = of_graph(*DO_WHILE)
    before = bytes(module)
    for call in (
        lambda: blocks[0].split(blocks[1].terminator),
        lambda: blocks[0].split(foreign[0].terminator),
        lambda: blocks[0].split_edge(blocks[4]),
        lambda: blocks[0].can_split_edge(foreign[1]),
        lambda: module.functions[0].liveness.live_in(foreign[0]),
        lambda: spvkit.run(module, SplitBlocks(instructions={foreign[0].terminator})),
        lambda: spvkit.run(module, SplitBlocks(instructions=module.find("OpTypeInt"))),
        lambda: spvkit.run(module, "split-blocks:opcodes=OpLod"),
    ):
        with pytest.raises(spvkit.UsageError):
            call()
    assert bytes(module) == before


def test_a_split_that_runs_out_of_ids_changes_nothing():
    words = list(unpack(bytes(of_graph(*WHILE_WITH_BREAK)[0])))
    words[3] = 0x3FFFFF - 1
    module = spvkit.load(pack(words))
    blocks = module.functions[0].blocks
    assert refusal_of(lambda _: blocks[1].split_edge(blocks[5]), module).code == "limit"
    assert refusal(module, "split-critical-edges").code == "limit"


def test_an_unknown_instruction_is_refused_where_it_could_hide_a_use():
    module = cases.assemble("OpStore %out %n\nOpUnknown(65000, 2) %n\nOpReturn")
    [function] = module.functions
    diagnostic = refusal_of(lambda _: function.liveness.live_in(function.blocks[0]), module)
    assert diagnostic.code == "unknown-instruction"
    assert spvkit.run(module, "split-blocks:opcodes=OpStore").changed


SAMPLES = cases.shader(
    """%image = OpLoad %Image %texture
    %sampler = OpLoad %Sampler %filter
    %both = OpSampledImage %Sampled %image %sampler
    %first = OpImageSampleExplicitLod %vec4 %both %zero Lod %zero
    %second = OpImageSampleExplicitLod %vec4 %both %zero Lod %zero
    OpReturn""",
    preamble="OpCapability Sampled1D",
    annotations="\n".join(
        f"OpDecorate %{name} DescriptorSet 1\nOpDecorate %{name} Binding {binding}"
        for binding, name in enumerate(("texture", "filter"))
    )
    + "\nOpDecorate %both RelaxedPrecision",
    declarations="""%float = OpTypeFloat 32
    %vec4 = OpTypeVector %float 4
    %zero = OpConstant %float 0
    %Image = OpTypeImage %float 1D 0 0 0 1 Unknown
    %Sampler = OpTypeSampler
    %Sampled = OpTypeSampledImage %Image
    %image_pointer = OpTypePointer UniformConstant %Image
    %sampler_pointer = OpTypePointer UniformConstant %Sampler
    %texture = OpVariable %image_pointer UniformConstant
    %filter = OpVariable %sampler_pointer UniformConstant""",
)


def test_a_sampled_image_follows_its_users_with_its_decorations():
    module = spvkit.assemble(SAMPLES)
    rewrite(module, "split-blocks:opcodes=OpImageSampleExplicitLod+OpSampledImage")
    images = module.find("OpSampledImage")
    assert [opcodes(image.block)[:-1] for image in images] == [
        ["OpSampledImage", "OpImageSampleExplicitLod"]
    ] * 2
    assert all("RelaxedPrecision" in image.decorations for image in images)


GLSL = """#version 450
layout(binding = 0) buffer Data { uint n, total; };
void main() {
    uint sum = 0u;
    for (uint i = 0u; i < n; i++) { if (i == 5u) break; sum += i * n; }
    total = sum + n;
}"""


def debug_context(module):
    """For each instruction that reads or writes memory, its lines and its scope."""
    contexts, current = [], {}
    for found in module.functions[0].instructions:
        words = str(found).split()
        kind = next((w for w in words if w in ("OpLine", "DebugLine", "DebugScope")), None)
        if kind:
            current = {**current, kind: found.operands}
        elif found.block and found == found.block.terminator:
            current = {}
        elif found.opcode in ("OpLoad", "OpStore", "OpIMul"):
            contexts.append(current)
    return contexts


@pytest.mark.parametrize("flag", ["-g", "-gV"])
def test_lines_and_scopes_carry_over(flag, tmp_path):
    source, binary = tmp_path / "shader.comp", tmp_path / "shader.spv"
    source.write_text(GLSL)
    oracles.output("glslang", "--target-env", "vulkan1.1", flag, source, "-o", binary)
    module = spvkit.load(binary)
    before = debug_context(module)
    assert all(before)
    rewrite(module, "split-critical-edges", "split-blocks:opcodes=OpLoad+OpExtInst")
    assert debug_context(module) == before
    for found in module.find("OpExtInst"):
        assert "DebugFunctionDefinition" not in str(found) or not found.block.predecessors
    assert oracles.execute(module, [9, 0])[1] == 99


def test_liveness_follows_edits_and_reads_phi_operands_in_predecessors():
    module, (entry, loop, _) = of_graph(*ONE_BLOCK_LOOP)
    liveness, (phi, total) = module.functions[0].liveness, loop.instructions[:2]
    assert liveness.live_out(entry) == entry.instructions[:1]
    assert (liveness.live_in(loop), liveness.live_out(loop)) == ((), (total,))
    assert liveness.live_in(loop.split(total)) == liveness.live_out(loop) == (phi,)


def test_a_parameter_is_live_into_the_entry_block():
    function = cases.load("interlock/mode-on-callee").functions[0]
    assert function.liveness.live_in(function.blocks[0]) == function.parameters


def test_an_argument_of_the_wrong_kind_is_a_type_error():
    module, (first, second, *_) = of_graph(*DO_WHILE)
    for edit, wrong in (
        (first.split, second),
        (first.split_edge, second.id),
        (first.can_split_edge, second.terminator),
        (module.functions[0].liveness.live_in, None),
    ):
        with pytest.raises(TypeError, match="expected a"):
            edit(wrong)
