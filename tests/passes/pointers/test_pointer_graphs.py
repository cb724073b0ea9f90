"""Illegal pointers together with broken control flow, through a Vulkan target."""

import random

import pytest

import spvkit
from support import graphs, oracles, shared_loops
from support.pointer_graphs import PointerGraph


def graph_of(kind, chance):
    if kind == "shared":
        return shared_loops.generate(chance.choice(shared_loops.KINDS), chance)[0]
    if kind == "structured":
        return graphs.structured(chance, 6)
    if kind == "damaged":
        return graphs.damage(chance, graphs.structured(chance, 6))
    return graphs.arbitrary(chance, chance.randint(3, 10), kind)


def runs_checked(kind, seed):
    chance = random.Random(seed)
    storage = ("Function", "Private", "Workgroup")[seed % 3]
    program = PointerGraph(graph_of(kind, chance), chance, storage)
    module = spvkit.assemble(program.text(), env="vulkan1.1")
    capabilities = module.capabilities
    spvkit.legalize(module, "vulkan1.1")
    oracles.assert_valid(module)
    assert module.capabilities == capabilities
    assert not spvkit.legalize(module, "vulkan1.1").changed
    runs = [(start, words) for start in range(5, 200, 13) if (words := program.expected(start))]
    for start, words in runs[:2]:
        assert list(oracles.execute(module, [start, 0])) == words
    return len(runs[:2])


@pytest.mark.parametrize("kind", ["structured", "damaged", "shared", "reducible", "irreducible"])
def test_a_pointer_carried_around_a_graph(kind):
    assert sum(runs_checked(kind, seed) for seed in range(4)) >= 2
