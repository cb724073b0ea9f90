"""`run` and `legalize`: names, reports and atomicity."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import spvkit
from spvkit.passes import CompactIds, Pass
from support import cases, oracles
from support.binaries import pack, unpack
from support.promises import rewrite


@pytest.fixture
def module():
    return cases.load("control-flow/two-entry-loop")


@dataclass(frozen=True)
class KeepBlocksThenFail(Pass):
    error: type
    kept: list = field(default_factory=list)

    def apply(self, module):
        self.kept.extend(module.functions[0].blocks)
        raise self.error


def test_the_report_says_what_each_pass_did(module):
    report = spvkit.run(module, "structurize", CompactIds(), "structurize")
    assert [(one.name, one.changed) for one in report] == [
        ("structurize", True),
        ("compact-ids", True),
        ("structurize", False),
    ]
    assert "gave 1 loop a dispatch header" in str(report)


@pytest.mark.parametrize("error", [RuntimeError, KeyboardInterrupt])
def test_a_failure_undoes_the_earlier_passes(module, error):
    before, blocks, failing = bytes(module), module.functions[0].blocks, KeepBlocksThenFail(error)
    with pytest.raises(error):
        spvkit.run(module, "structurize", "compact-ids", failing)
    assert bytes(module) == before
    assert module.functions[0].blocks == blocks
    # A block that was rolled back stays gone, even when the same edits are made again.
    spvkit.legalize(module)
    with pytest.raises(spvkit.StaleViewError):
        _ = next(block for block in failing.kept if block not in blocks).id


@pytest.mark.parametrize(
    "spelling", ["structurise", "structurize:depth=1", "structurize:kernels=7"]
)
def test_a_wrong_pass_is_refused_before_any_runs(module, spelling):
    before = bytes(module)
    with pytest.raises(spvkit.UsageError):
        spvkit.run(module, "structurize", spelling)
    assert bytes(module) == before


def test_legalize_fails_rather_than_return_a_faulty_module():
    broken = cases.function("other", "OpStore %nothing %n1")
    body = "OpBranchConditional %big %a %b\n%a = OpLabel\nOpReturn\n%b = OpLabel\nOpReturn"
    module = cases.assemble(body, functions=broken)
    before = bytes(module)
    with pytest.raises(spvkit.CheckError, match="never defined"):
        spvkit.legalize(module)
    assert bytes(module) == before


def test_validate_catches_what_check_leaves_out():
    oracles.program("spirv-val")
    module = spvkit.assemble(cases.needing_scalar_layout())
    assert not spvkit.legalize(module).changed
    with pytest.raises(spvkit.CheckError, match="spirv-val"):
        spvkit.legalize(module, validate=True)


def test_a_target_must_take_the_modules_version(module):
    with pytest.raises(spvkit.RefusalError, match=r"use the target vulkan1\.1"):
        spvkit.legalize(module, "vulkan1.0")
    with pytest.raises(spvkit.UsageError, match="metal"):
        spvkit.legalize(module, "metal")


def test_compact_ids_numbers_as_spirv_opt_does():
    text = cases.text("control-flow/loop-header-is-a-merge").replace("%h", "%4000000")
    module = spvkit.assemble(text)
    expected = oracles.output("spirv-opt", "--compact-ids", "-", "-o", "-", data=bytes(module))
    assert rewrite(module, "compact-ids").changed
    assert bytes(module)[12:] == expected[12:]


def test_compact_ids_keeps_what_a_module_computes(module):
    rewrite(module, "structurize", "compact-ids")
    assert oracles.execute(module, [5, 0]) == [5, 237]


def test_ids_that_run_out_are_a_refusal_that_names_the_cure():
    module = spvkit.assemble(cases.text("control-flow/two-entry-loop").replace("%low", "%4194302"))
    with pytest.raises(spvkit.RefusalError, match="compact-ids"):
        spvkit.legalize(module)
    assert spvkit.run(module, "compact-ids", "structurize").changed


def test_threads_can_share_a_module(module):
    with ThreadPoolExecutor(4) as pool:
        reports = list(pool.map(lambda _: spvkit.legalize(module), range(16)))
    assert sum(report.changed for report in reports) == 1


BINARIES = [bytes(spvkit.load(path)) for path in cases.paths("control-flow")]


@settings(max_examples=1500)
@given(
    st.sampled_from(BINARIES),
    st.lists(st.tuples(st.integers(0), st.integers(0, 70)), min_size=1, max_size=3),
)
def test_damage_gives_a_result_or_an_error_that_is_not_a_bug(binary, changes):
    words = unpack(binary)
    for position, value in changes:
        words[-1 - position % len(words)] = value
    try:
        module = spvkit.load(pack(words))
    except spvkit.ParseError:
        return
    before = bytes(module)
    try:
        spvkit.legalize(module)
    except (spvkit.RefusalError, spvkit.CheckError):
        assert bytes(module) == before
    else:
        assert spvkit.check(spvkit.load(bytes(module))) == []
