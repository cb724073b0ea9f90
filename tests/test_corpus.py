"""Sweeps over the shared corpus and over libclc, where they are present."""

import os
import re
from pathlib import Path
from statistics import median, quantiles

import pytest

import spvkit
from support import corpus, oracles
from support.binaries import without_generator, without_merges
from support.validator import vulkan_complaint

SHARDS = 6
# How spirv-val words a fault of control flow or of logical pointers.
REPAIRABLE = re.compile(r"construct|[Ss]election must|[Bb]ack-edge|merge block|dominat|In Logical")


@pytest.fixture
def entries():
    return corpus.entries() or pytest.skip("there is no corpus: set SPVKIT_CORPUS")


@pytest.fixture(params=range(SHARDS))
def shard(request, entries):
    return [
        (entry, spvkit.load(entry.path, env=entry.env))
        for entry in entries[request.param :: SHARDS]
    ]


def assert_round_trips(binary):
    module = spvkit.load(binary)
    assert module.to_bytes() == binary
    assert spvkit.assemble(module.disassemble(raw_ids=True)).to_bytes() == binary
    # Names renumber the ids, and nothing else.
    renamed = spvkit.assemble(module.disassemble())
    spvkit.run(module, "compact-ids")
    spvkit.run(renamed, "compact-ids")
    assert renamed.to_bytes() == module.to_bytes()


def test_assembly_gives_the_words_of_spirv_as_and_round_trips(shard):
    for entry, module in shard:
        expected = oracles.spirv_as(entry.path.read_bytes(), entry.env)
        assert without_generator(bytes(module)) == without_generator(expected), entry.path
        assert_round_trips(expected)


def test_disassembly_is_that_of_spirv_dis(shard):
    for entry, module in shard:
        expected = oracles.output("spirv-dis", "-", data=bytes(module))
        assert module.disassemble() == expected.decode(), entry.path


def test_valid_modules_pass_check_and_stay_identical(shard):
    for entry, module in shard:
        # spirv-val does not count interlocks, so it passes shaders that need repair.
        if not entry.is_valid or "interlock" in entry.tags:
            continue
        assert not spvkit.check(module), entry.path
        # Some are valid SPIR-V, but not for Vulkan.
        if entry.is_valid_for_vulkan or not vulkan_complaint(module):
            before = bytes(module)
            assert not spvkit.legalize(module, "vulkan").changed, entry.path
            assert bytes(module) == before


def test_compact_ids_keeps_modules_valid(shard):
    for entry, module in shard:
        if entry.is_valid and spvkit.run(module, "compact-ids").changed:
            assert not oracles.complaint(module, entry.env), entry.path


def test_control_flow_and_pointer_faults_are_found_and_repaired(entries):
    repaired = 0
    for entry in (entry for entry in entries if not entry.is_valid):
        module = spvkit.load(entry.path, env=entry.env)
        is_repairable = bool(REPAIRABLE.search(oracles.complaint(module, entry.env)))
        assert bool(spvkit.check(module)) == is_repairable, entry.path
        if is_repairable:
            spvkit.legalize(module)
            assert not oracles.complaint(module, entry.env), entry.path
            repaired += 1
    assert repaired


def test_modules_without_their_merges_come_back_valid_and_small(entries):
    ratios = []
    for entry in (entry for entry in entries if entry.is_valid_for_vulkan):
        binary = bytes(spvkit.load(entry.path, env=entry.env))
        if (stripped := without_merges(binary)) != binary:
            module = spvkit.load(stripped)
            assert bool(spvkit.check(module)) == bool(oracles.complaint(module, entry.env))
            spvkit.legalize(module)
            assert not oracles.complaint(module, entry.env), entry.path
            ratios.append(len(bytes(module)) / len(binary))
    assert median(ratios) <= 1.05
    assert quantiles(ratios, n=20)[-1] <= 1.25


@pytest.fixture
def libclc():
    path = os.environ.get("SPVKIT_LIBCLC") or pytest.skip("SPVKIT_LIBCLC is not set")
    return Path(path).read_bytes()


def test_libclc_round_trips_and_assembles_like_spirv_as(libclc):
    assert_round_trips(libclc)
    text = oracles.output("spirv-dis", "-", data=libclc)
    expected = oracles.spirv_as(text, "spv1.0")
    assert without_generator(bytes(spvkit.load(text))) == without_generator(expected)


def test_libclc_is_refused_for_vulkan(libclc):
    with pytest.raises(spvkit.RefusalError, match="Kernel module"):
        spvkit.legalize(spvkit.load(libclc))


def test_libclc_can_be_structured(libclc):
    module = spvkit.load(libclc)
    assert spvkit.check(module) == []
    assert spvkit.run(module, "structurize:kernels=true").changed
    assert not spvkit.run(module, "structurize:kernels=true").changed
    oracles.assert_valid(module, "spv1.0")
