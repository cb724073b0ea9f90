"""The splitting passes and liveness, on generated programs and on the corpus."""

import copy
from random import Random

import pytest

import spvkit
from spvkit.passes import SplitBlocks
from support import corpus, graphs, oracles, shapes
from support.graph_programs import GraphProgram
from support.promises import rewrite

KINDS = ("structured", "structurized", "damaged")
CORPUS_OPCODES = "OpLoad+OpStore+OpExtInst+OpFunctionCall+OpImageSampleImplicitLod+OpSwitch"


def valid_graph(kind, random):
    """Damage that leaves a graph valid gives shapes that no compiler would."""
    while True:
        graph = graphs.structured(random, random.randint(2, 10))
        if kind == "structured":
            return graph
        graphs.damage(random, graph)
        if not spvkit.check(spvkit.assemble(shapes.skeleton(graph))):
            return graph


def generate(kind, random):
    if kind == "structurized":
        graph = graphs.arbitrary(random, random.randint(3, 14), "irreducible")
    else:
        graph = valid_graph(kind, random)
    program = GraphProgram(graph, random, maximal=kind != "damaged" and random.random() < 0.5)
    module = spvkit.assemble(program.assembly())
    spvkit.run(module, "structurize")
    return program, module


def critical_edges(module):
    forks = (block for f in module.functions for block in f.blocks if block.successors[1:])
    return [(fork, to) for fork in forks for to in fork.successors if to.predecessors[1:]]


def is_executed(program, module):
    trial = program.trial()
    assert not trial or oracles.execute(module, trial[0]) == trial[1]
    return bool(trial)


@pytest.mark.parametrize("kind", KINDS)
def test_programs_compute_the_same_with_critical_edges_split(kind):
    executed = 0
    for index in range(50):
        program, module = generate(kind, Random(f"edges {kind} {index}"))
        [report] = rewrite(module, "split-critical-edges")
        reported = " ".join(note.message for note in report.notes if note.code == "edge-left")
        for source, target in critical_edges(module):
            assert not source.can_split_edge(target)
            assert f"from %{source.name or source.id} to" in reported
        executed += report.changed and is_executed(program, module)
    assert executed >= 12


@pytest.mark.parametrize("kind", KINDS)
def test_programs_compute_the_same_with_instructions_isolated(kind):
    executed = 0
    for index in range(30):
        random = Random(f"blocks {kind} {index}")
        program, module = generate(kind, random)
        candidates = module.find("OpLoad", "OpStore", "OpIMul", "OpINotEqual", "OpSwitch")
        chosen = random.sample(candidates, len(candidates) // 3)
        spvkit.run(module, SplitBlocks(instructions=chosen))
        oracles.assert_valid(module)
        assert not spvkit.run(module, SplitBlocks(instructions=chosen)).changed
        for found in chosen:
            others = {other.opcode for other in found.block.instructions if other != found}
            assert others <= {"OpBranch", "OpReturn", "OpSelectionMerge"}
        executed += is_executed(program, module)
    assert executed >= 15


@pytest.mark.parametrize("kind", KINDS)
def test_programs_compute_the_same_after_single_splits(kind):
    executed = 0
    for index in range(30):
        random = Random(f"single {kind} {index}")
        program, module = generate(kind, random)
        for _ in range(20):
            block = random.choice(module.functions[0].blocks)
            if block.successors and random.random() < 0.7:
                target = random.choice(block.successors)
                if block.can_split_edge(target):
                    assert block.split_edge(target).successors == (target,)
            else:
                block.split(random.choice([i for i in block.instructions if i.opcode != "OpPhi"]))
            assert spvkit.check(module) == []
        oracles.assert_valid(module)
        executed += is_executed(program, module)
    assert executed >= 15


def test_unstructured_programs_lose_every_critical_edge():
    executed = 0
    for index in range(30):
        random = Random(f"unstructured {index}")
        program = GraphProgram(graphs.arbitrary(random, 12, "irreducible"), random)
        module = spvkit.assemble(program.assembly())
        spvkit.run(module, "split-critical-edges", "split-blocks:opcodes=OpLoad")
        assert not critical_edges(module)
        rewrite(module, "structurize")
        executed += is_executed(program, module)
    assert executed >= 15


def test_no_edge_is_left_that_a_plain_block_could_split():
    tried = 0
    for index in range(150):
        graph = graphs.structured(Random(f"left {index}"), 8)
        module = spvkit.assemble(shapes.skeleton(graph))
        numbers = dict(zip(module.functions[0].blocks, graph.layout(), strict=True))
        for source, target in critical_edges(module):
            if not source.can_split_edge(target):
                split = copy.deepcopy(graph)
                middle, row = split.add(), split.successors[numbers[source]]
                split.successors[middle] = [numbers[target]]
                row[:] = [middle if old == numbers[target] else old for old in row]
                assert oracles.complaint(spvkit.assemble(shapes.skeleton(split))), index
                tried += 1
    assert tried >= 50


def live_by_iteration(function):
    """The textbook equations, solved naively."""
    values = {found.id for found in function.instructions[1:] if found.id and found.type}
    live_in = {block: set() for block in function.blocks}
    live_out, before = {}, None
    while live_in != before:
        before = dict(live_in)
        for block in reversed(function.blocks):
            live = set().union(*(live_in[target] for target in block.successors))
            for phi in (
                i for to in block.successors for i in to.instructions if i.opcode == "OpPhi"
            ):
                live.add(phi.operands[phi.operands.index(block.id) - 1])
            live_out[block] = live & values
            for found in reversed(block.instructions):
                live.discard(found.id)
                if found.opcode != "OpPhi":
                    live.update(one for one in found.operands if isinstance(one, spvkit.ir.Id))
            live_in[block] = live & values
    return live_in, live_out


def test_liveness_solves_the_dataflow_equations():
    for index in range(25):
        random = Random(f"liveness {index}")
        program = GraphProgram(graphs.arbitrary(random, 10, "irreducible"), random)
        [function] = spvkit.assemble(program.assembly()).functions
        live_in, live_out = live_by_iteration(function)
        for block in function.blocks:
            assert {found.id for found in function.liveness.live_in(block)} == live_in[block]
            assert {found.id for found in function.liveness.live_out(block)} == live_out[block]


@pytest.mark.parametrize("shard", range(3))
@pytest.mark.parametrize("name", ["split-critical-edges", f"split-blocks:opcodes={CORPUS_OPCODES}"])
def test_corpus_modules_stay_valid_and_a_second_run_changes_nothing(name, shard):
    entries = corpus.entries() or pytest.skip("there is no corpus: set SPVKIT_CORPUS")
    changed = 0
    for entry in (entry for entry in entries[shard::3] if entry.is_valid):
        module = spvkit.load(entry.path, env=entry.env)
        if spvkit.run(module, name).changed:
            assert not oracles.complaint(module, entry.env), entry.path
            assert not spvkit.run(module, name).changed, entry.path
            changed += 1
    assert changed
