"""Targets that a script or a package adds."""

import os
import subprocess
import sys
from dataclasses import dataclass

import pytest

import spvkit
from spvkit import targets
from support import oracles
from support.batches import BROKEN, make_tree
from support.command import spvkit_command

TARGET = """
import spvkit

class Compact:
    name = "compact"

    def legalize(self, module, *, validate):
        return spvkit.run(module, *spvkit.targets.Vulkan.passes, "compact-ids")
"""
SCRIPT = f"""{TARGET}
spvkit.targets.register(Compact())
[result] = spvkit.translate("a.spvasm", "out", "compact", resume=True)
print(result.passes[-1].name, result.resumed, spvkit.targets.names()[-1])
"""


def test_a_scripts_target_reaches_the_workers_and_resumes(tmp_path):
    make_tree(tmp_path, {"a.spvasm": BROKEN, "script.py": SCRIPT})
    for resumed in (False, True):
        said = subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, text=True)
        assert said == f"compact-ids {resumed} compact\n"
    oracles.assert_valid((tmp_path / "out/a.spv").read_bytes())


def test_a_package_adds_a_target_to_the_command(tmp_path, monkeypatch):
    files = {
        "a.spvasm": BROKEN,
        "site/mine.py": TARGET,
        "site/mine-1.dist-info/METADATA": "Name: mine\nVersion: 1\n",
        "site/mine-1.dist-info/entry_points.txt": "[spvkit.targets]\ncompact = mine:Compact\n",
    }
    make_tree(tmp_path, files)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
    command = ("translate", "a.spvasm", "-o", "out", "--target")
    assert (
        b"compact-ids" in spvkit_command(*command, "compact", "--report", "-", cwd=tmp_path).stdout
    )
    assert "webgpu, compact" in spvkit_command(*command, "absent", cwd=tmp_path, status=2).stderr


@dataclass
class Renames:
    name: str = "renames"

    def legalize(self, module, *, validate):
        module.functions[0].name = "renamed"
        return spvkit.Report()


def test_a_target_that_leaves_faults_fails_and_is_undone():
    module = spvkit.assemble(BROKEN)
    with pytest.raises(spvkit.CheckError):
        spvkit.legalize(module, Renames())
    assert bytes(module) == bytes(spvkit.assemble(BROKEN))


def test_a_built_in_target_cannot_be_replaced():
    with pytest.raises(spvkit.UsageError, match="built-in"):
        targets.register(Renames("webgpu"))
    assert all(targets.get(name).name == name for name in targets.TARGETS)
