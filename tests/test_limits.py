"""Input at and past the limits, in a child process that has 1 GB of address space."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

import spvkit
from spvkit.passes import Pass
from spvkit.targets._legalize import TARGETS
from support import cases, extremes
from support.command import spvkit_command
from support.corpus import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
# The cases are SPIR-V 1.3.
TARGETS_FOR_1_3 = [target for target in TARGETS if target != "vulkan1.0"]


def python(*arguments, **options):
    paths = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    command, variables = [sys.executable, *arguments], {**os.environ, "PYTHONPATH": paths}
    outcome = subprocess.run(command, env=variables, capture_output=True, text=True, **options)
    assert outcome.returncode == 0, outcome.stderr
    return outcome.stdout


def codes_under_cap(names):
    """Return, for each extreme module, the code with which each pass and target fails on it."""
    lines = python("-m", "support.extremes", *names, preexec_fn=extremes.cap_memory).splitlines()
    found = dict(map(json.loads, lines))
    assert list(found) == list(names)
    for name, codes in found.items():
        assert not {"internal", "unexpected"} & set(codes.values()), (name, codes)
    return found


def test_every_target_refuses_what_is_past_a_limit():
    for name, codes in codes_under_cap(extremes.REFUSED).items():
        assert {codes[target] for target in TARGETS_FOR_1_3} == {extremes.REFUSED[name][0]}, name
        assert codes["to_wgsl"], name


def test_large_types_and_long_chains_exhaust_nothing():
    for name, codes in codes_under_cap(extremes.LARGE).items():
        assert codes["vulkan"] is None, name
        assert codes["webgpu"] != "naga-panic", name


def test_ordinary_work_fits_under_the_cap(tmp_path):
    options = ["-o", tmp_path, "--target", "webgpu", "--emit", "wgsl", "-j", 2]
    inputs = [*ROOT.glob("examples/*.spvasm"), cases.FOLDER / "layout"]
    spvkit_command("translate", *inputs, *options, preexec_fn=extremes.cap_memory)
    assert len(list(tmp_path.glob("**/*.wgsl"))) > 10


def test_the_cap_may_be_set_after_spvkit_is_in_use():
    script = """if True:
        import spvkit
        from support import cases, extremes
        module = cases.load("layout/row-major-array")
        extremes.cap_memory()
        spvkit.legalize(module, "webgpu")
        print(spvkit.to_wgsl(module))
    """
    assert "@compute" in python("-c", script)


def test_a_file_past_the_limit_is_not_read_whole(tmp_path):
    path = tmp_path / "huge.spv"
    path.write_bytes(extremes.shader())
    os.truncate(path, 8 << 30)
    outcome = spvkit_command("dis", path, status=1, preexec_fn=extremes.cap_memory)
    assert "larger than 256 MiB" in outcome.stderr


def test_compact_ids_repairs_a_huge_bound():
    module = spvkit.load(extremes.with_bound(4_000_000_000))
    spvkit.run(module, "compact-ids")
    assert spvkit.legalize(module).changed


@dataclass(frozen=True)
class Multiply(Pass):
    def apply(self, module):
        while True:
            module.functions[0].clone()


def test_a_run_cannot_grow_a_module_without_end():
    binary = extremes.shader(extremes.levels(1000, "%v{0} = OpIAdd %uint %n %n"))
    module = spvkit.load(binary)
    with pytest.raises(spvkit.RefusalError, match="limit on growth"):
        spvkit.run(module, "transpose-row-major", Multiply())
    assert bytes(module) == binary
    assert module.functions[0].clone()
