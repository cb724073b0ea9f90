"""`check` for Vulkan and `spirv-val` agree on real modules, and on their mutants."""

import random
from concurrent.futures import ProcessPoolExecutor

import pytest

import spvkit
from support import corpus, kernels
from support.mutants import Mutator
from support.sampling import sample
from support.validator import environment_of, vulkan_complaint


@pytest.fixture(scope="module")
def modules():
    entries = corpus.entries() or pytest.skip("there is no corpus: set SPVKIT_CORPUS")
    return {entry.path.name: spvkit.load(entry.path, env=entry.env) for entry in entries}


def faults(module):
    """`spirv-val` does not judge the paths through an interlock."""
    found = spvkit.check(module, "vulkan")
    return [fault for fault in found if not fault.code.startswith("interlock")]


def test_the_verdict_on_the_corpus_is_that_of_spirv_val(modules):
    for name, module in modules.items():
        assert bool(faults(module)) == bool(vulkan_complaint(module)), name


def test_no_module_leaves_the_target_invalid(modules):
    repaired = 0
    for name, original in modules.items():
        if faults(original):
            module = original.copy()
            try:
                spvkit.legalize(module)
            except (spvkit.RefusalError, spvkit.CheckError):
                assert bytes(module) == bytes(original), name
            else:
                assert not vulkan_complaint(module, environment_of(module)), name
                repaired += 1
    assert repaired


def test_the_kernels_have_no_fault():
    paths = sorted(kernels.FOLDER.rglob("*.spv")) or pytest.skip("there are no kernels")
    for path in paths[:: sample(10, 1)]:
        module = spvkit.load(path)
        assert not faults(module) or vulkan_complaint(module), path.name


def verdicts(binaries):
    """For each mutant that passes the general rules: the change, and whether each finds a fault."""
    chance, found = random.Random(0), []
    for binary in binaries:
        mutator = Mutator(spvkit.load(binary))
        for module, change in filter(None, (mutator.mutant(chance) for _ in range(20))):
            if not spvkit.check(module):
                found.append((change, bool(faults(module)), bool(vulkan_complaint(module))))
    return found


def test_nearly_every_mutant_gets_the_verdict_of_spirv_val(modules):
    small = [bytes(one) for one in modules.values() if len(bytes(one)) < 4000 and not faults(one)]
    # Some invalid modules abort `spirv-val`, which would take this process with it.
    with ProcessPoolExecutor(1) as child:
        found = child.submit(verdicts, small[::12]).result(timeout=300)
    invalid = [change for change, _, theirs in found if theirs]
    missed = [change for change, ours, theirs in found if theirs and not ours]
    stricter = [change for change, ours, theirs in found if ours and not theirs]
    assert len(invalid) > 500
    assert len(missed) <= len(invalid) / 100, missed
    assert len(stricter) <= len(found) / 200, stricter
