"""Control flow after the webgpu target, on wgpu from SPIR-V and from WGSL."""

from random import Random

import pytest

import spvkit
from support import graphs, oracles
from support.binaries import pack, unpack
from support.graph_programs import GraphProgram
from support.webgpu_target import legalized, on_wgpu


def graph_of(kind, random):
    if kind in ("reducible", "irreducible"):
        return graphs.arbitrary(random, random.randint(3, 12), kind)
    graph = graphs.structured(random, random.randint(2, 7))
    return graphs.damage(random, graph) if kind == "damaged" else graph


def assert_runs_as_modelled(program):
    repaired = spvkit.assemble(program.assembly())
    module = legalized(repaired)
    spvkit.legalize(repaired, target="vulkan")
    assert len(module.find("OpIMul")) <= len(repaired.find("OpIMul")), "a block was duplicated"
    if trial := program.trial():
        for form, buffers in on_wgpu(module, {0: pack(trial[0])}).items():
            assert unpack(buffers[0]) == trial[1], form


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("kind", ["structured", "damaged", "reducible", "irreducible"])
def test_generated_programs_compute_what_the_model_does(kind, seed):
    random = Random(f"{kind} {seed}")
    assert_runs_as_modelled(GraphProgram(graph_of(kind, random), random))


def merged(successors, merges, switches=(), order=None):
    return graphs.Graph(successors, set(switches), merges, order)


# Each is valid as it stands. A switch lists its default first.
SHAPES = {
    "case falls into a middle default": merged([[2, 1, 2, 3], [2], [3], [4], []], {0: (4,)}, [0]),
    "default falls into a case": merged([[1, 2], [2], [3], []], {0: (3,)}, [0]),
    "case shares the default's target": merged([[1, 1, 2], [3], [3], []], {0: (3,)}, [0]),
    "case ends in a conditional break": merged([[3, 1], [4, 2], [4], [4], []], {0: (4,)}, [0]),
    "case ends in an if whose arms break": merged(
        [[5, 1], [2, 3], [6], [6], [], [6], []], {0: (6,), 1: (4,)}, [0]
    ),
    "case leaves the loop": merged(
        [[1], [2], [4, 3], [6], [5], [1], []], {1: (6, 5), 2: (4,)}, [2]
    ),
    "loop header ends the loop before": merged(
        [[1], [2, 3], [1], [4, 5], [3], []], {1: (3, 2), 3: (5, 4)}
    ),
    "loop header ends an if": merged([[1, 2], [2], [3], [2, 4], []], {0: (2,), 2: (4, 3)}),
    "merge stands before the continue target": merged(
        [[1], [2, 3], [1, 3], []], {1: (3, 2)}, order=[0, 1, 3, 2]
    ),
    "back edge is both arms": merged([[1], [2, 3], [1, 1], []], {1: (3, 2)}),
    "unreachable block stands first": merged([[2], [], [3], []], {}, order=[0, 1, 2, 3]),
}


@pytest.mark.parametrize("name", SHAPES)
def test_shapes_that_naga_misreads(name):
    program = GraphProgram(SHAPES[name], Random(1))
    oracles.assert_valid(spvkit.assemble(program.assembly(), env="vulkan1.1"))
    assert program.trial()
    assert_runs_as_modelled(program)


def test_a_long_fall_through_keeps_one_barrier_and_stays_shallow():
    arms = "".join(f"case {number}: words[1] += {number};" for number in range(150))
    source = f"""#version 460
    layout(binding = 0) buffer B {{ uint words[]; }};
    void main() {{ switch (words[0]) {{ {arms} default: barrier(); words[1] *= 2; }} }}"""
    module = legalized(oracles.glslang(source))
    assert len(module.find("OpControlBarrier")) == 1
    for buffers in on_wgpu(module, {0: pack([140, 0])}).values():
        assert unpack(buffers[0]) == [140, 2 * sum(range(140, 150))]
