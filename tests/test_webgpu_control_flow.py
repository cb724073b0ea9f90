"""Control flow after the webgpu target, on wgpu from SPIR-V and from WGSL."""

from random import Random

import pytest

import spvkit
from support import graphs
from support.binaries import pack, unpack
from support.programs import Program
from support.webgpu_target import legalized, on_wgpu


def graph_of(kind, random):
    if kind in ("reducible", "irreducible"):
        return graphs.arbitrary(random, random.randint(3, 12), kind)
    graph = graphs.structured(random, random.randint(2, 7))
    return graphs.damage(random, graph) if kind == "damaged" else graph


def assert_runs_as_modelled(program):
    module = legalized(spvkit.assemble(program.assembly()))
    assert len(module.find("OpIMul")) <= len(program.steps) + 1, "a block was duplicated"
    if trial := program.trial():
        for form, buffers in on_wgpu(module, {0: pack(trial[0])}).items():
            assert unpack(buffers[0]) == trial[1], form


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("kind", ["structured", "damaged", "reducible", "irreducible"])
def test_generated_programs_compute_what_the_model_does(kind, seed):
    random = Random(f"{kind} {seed}")
    assert_runs_as_modelled(Program(graph_of(kind, random), random))
