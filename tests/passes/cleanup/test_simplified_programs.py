"""`fold-constants` and `remove-dead-code` on generated programs, which are then executed."""

from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import spvkit
from support import constant_programs, corpus, graphs, oracles, pointer_shell, promises, structured
from support.graph_programs import GraphProgram
from support.pointer_programs import PointerProgram
from support.sampling import sample

PASSES = ("fold-constants", "remove-dead-code")


def simplify(module, env="vulkan1.1"):
    return [promises.rewrite(module, name, env=env).changed for name in PASSES]


@settings(max_examples=sample(10, 200))
@given(structured.programs(), st.booleans(), st.integers(0, 40))
def test_nested_programs_with_a_constant_seed(program, in_helper, seed):
    module = structured.build(program, in_helper=in_helper)
    loads = module.find("OpLoad")
    [read] = [
        one for one in loads if one.operand_definition(0).type.storage_class == "StorageBuffer"
    ]
    read.replace_uses(module.constant(read.type, seed))
    assert any(simplify(module))
    assert oracles.execute(module, [99] * 8) == [structured.as_python(program)(seed)] * 8


@pytest.mark.parametrize("kind", ["structured", "irreducible"])
def test_graphs_with_some_constant_branches(kind):
    executed = 0
    for index in range(sample(12, 300)):
        random = Random(f"{kind} {index}")
        is_plain = kind == "structured"
        graph = graphs.structured(random, 10) if is_plain else graphs.arbitrary(random, 14, kind)
        program = GraphProgram(graph, random, maximal=index % 2)
        text = program.assembly()
        for block, targets in enumerate(graph.successors):
            if len(targets) > 1 and random.random() < 0.4:
                fixed = random.randrange(len(targets))
                text = text.replace(f"OpUMod %uint %high{block} ", f"OpUMod %uint %n{fixed} ")
                # The model then takes that edge, whatever it draws.
                targets[:] = [targets[fixed]] * len(targets)
        module = spvkit.assemble(text)
        trial = program.trial()
        is_untouched = not spvkit.run(module, "structurize").changed
        # Lavapipe miscomputes a rare valid input, and then cannot judge a rewrite of it.
        if trial and is_untouched and oracles.execute(module, trial[0]) != trial[1]:
            trial = None
        simplify(module)
        if trial:
            assert oracles.execute(module, trial[0]) == trial[1], index
            executed += 1
    assert executed


@settings(max_examples=sample(8, 200))
@given(st.integers(0, 2**32 - 1), st.sampled_from(["Function", "Private"]), st.booleans())
def test_call_graphs_that_pass_pointers(seed, storage, is_rich):
    program = PointerProgram(seed, [storage], "vulkan1.1", is_rich=is_rich)
    module = spvkit.assemble(program.text(), env="vulkan1.1")
    # Pointers that Vulkan forbids must be followed rightly too.
    spvkit.run(module, *PASSES, "direct-variable-access:only-illegal=true")
    simplify(module)
    assert pointer_shell.run(module, [storage], seed) == program.expected(seed)


def test_programs_that_mix_constants_and_run_time_values():
    for index in range(sample(5, 300)):
        module = oracles.glsl(constant_programs.program(Random(index)))
        runs = [[0, 1, 0, 0], [5, 3, 0, 0]]
        expected = [oracles.execute(module, words) for words in runs]
        simplify(module)
        assert [oracles.execute(module, words) for words in runs] == expected, index


def test_real_shaders_stay_valid():
    valid = [entry for entry in corpus.entries() if entry.is_valid]
    if not valid:
        pytest.skip("there is no corpus")
    for entry in valid[:: sample(100, 1)]:
        simplify(spvkit.load(entry.path, env=entry.env), entry.env)
