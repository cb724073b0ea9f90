"""`check`, rule by rule and against spirv-val."""

from random import Random

import pytest

import spvkit
from support import cases, graphs, oracles, shapes
from support.binaries import pack
from support.diagnostics import faults

DIAMOND = """
    OpSelectionMerge %done None
    OpBranchConditional %big %then %done
    %then = OpLabel
    %double = OpIAdd %uint %n %n
    OpBranch %done
    %done = OpLabel
    {}
    OpReturn"""

FAULTS = {
    "a use that is not dominated": ("dominance", DIAMOND.format("OpStore %out %double")),
    "a use before its definition": (
        "dominance",
        "%a = OpIAdd %uint %b %n\n%b = OpIAdd %uint %n %n\nOpReturn",
    ),
    "a phi value that is not dominated": (
        "dominance",
        DIAMOND.format("%x = OpPhi %uint %double %entry %n %then"),
    ),
    "an undefined id": ("undefined-id", "OpStore %out %nothing\nOpReturn"),
    "an id defined twice": ("duplicate-id", "%n = OpLoad %uint %out\nOpReturn"),
    "a missing phi entry": ("phi-entries", DIAMOND.format("%x = OpPhi %uint %n %entry")),
    "a stray phi entry": ("phi-entries", DIAMOND.format("%x = OpPhi %uint %n %entry %n %done")),
    "a late phi": ("phi-placement", DIAMOND.format("OpNop\n%x = OpPhi %uint %n %entry %n %then")),
    "a phi of pointers": (
        "phi-type",
        DIAMOND.format("%x = OpPhi %word_pointer %in %entry %out %then"),
    ),
    "a phi of mixed types": ("phi-type", DIAMOND.format("%x = OpPhi %uint %n %entry %big %then")),
    "no terminator": ("block-shape", "OpNop"),
    "two terminators": ("block-shape", "OpReturn\nOpReturn"),
    "a branch to a value": ("branch-target", "OpBranch %n"),
    "a branch to the entry": ("entry-block", "OpBranch %entry"),
    "a block before its dominator": (
        "block-order",
        "OpBranch %first\n%second = OpLabel\nOpReturn\n%first = OpLabel\nOpBranch %second",
    ),
    "a merge before the wrong branch": (
        "merge-placement",
        "OpSelectionMerge %done None\nOpBranch %done\n%done = OpLabel\nOpReturn",
    ),
    "no merge": ("missing-merge", DIAMOND.format("").replace("OpSelectionMerge %done None", "")),
}


@pytest.mark.parametrize(("code", "body"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_found_by_both(code, body):
    module = cases.assemble(body)
    assert code in faults(module)
    assert oracles.complaint(module)


def test_a_sound_module_has_no_faults():
    module = cases.assemble(DIAMOND.format("%x = OpPhi %uint %n %entry %double %then"))
    assert spvkit.check(module) == []


def test_a_value_from_another_function_is_found():
    other = cases.function("other", "OpStore %out %n1")
    [problem] = spvkit.check(cases.assemble("OpReturn", functions=other))
    assert "another function" in problem.message


@pytest.mark.parametrize("bound", [5, 0xFFFFFFFF])
def test_a_wrong_bound_is_found(bound):
    binary = bytes(cases.compute())
    module = spvkit.load(binary[:12] + pack([bound]) + binary[16:])
    assert {problem.code for problem in spvkit.check(module)} == {"id-range"}


def test_a_diagnostic_uses_the_names_in_the_module():
    names = "\n".join(f'OpName %{name} "{name}"' for name in ("main", "double", "then", "done"))
    text = cases.shader(DIAMOND.format("OpStore %out %double"), annotations=names)
    [problem] = spvkit.check(spvkit.assemble(text))
    assert (
        problem.message
        == "%double is defined in block %then, which does not dominate its use in %done"
    )
    assert problem.function == "%main"
    assert problem.instruction.startswith("OpStore")


@pytest.mark.parametrize(("depth", "codes"), [(1023, []), (1024, ["nesting-depth"])])
def test_the_nesting_limit(depth, codes):
    graph = shapes.nested_selections(2 * depth)
    graph.merges = {block: (graph.successors[block][1],) for block in range(depth)}
    module = spvkit.assemble(shapes.skeleton(graph))
    assert faults(module) == codes


@pytest.mark.parametrize("batch", range(8))
def test_check_agrees_with_spirv_val_on_damaged_graphs(batch):
    verdicts = []
    for index in range(250):
        random = Random(f"{batch} {index}")
        graph = graphs.structured(random, random.randint(1, 7))
        for _ in range(random.randint(0, 2)):
            graphs.damage(random, graph)
        text = shapes.skeleton(graph)
        if index % 5 == 0:
            text = text.replace(
                "OpMemoryModel", 'OpExtension "SPV_KHR_maximal_reconvergence"\nOpMemoryModel'
            )
            text = text.replace("%void =", "OpExecutionMode %main MaximallyReconvergesKHR\n%void =")
        module = spvkit.assemble(text)
        problems, complaint = spvkit.check(module), oracles.complaint(module)
        assert bool(problems) == bool(complaint), (index, problems, complaint)
        verdicts.append(bool(problems))
    assert 60 < sum(verdicts) < 190
