"""A user's pass in `run`, in `translate` and from the command."""

import os
import subprocess
import sys
import threading
from dataclasses import dataclass
from typing import Literal

import pytest

import spvkit
from spvkit.passes import Pass
from support import cases
from support.command import spvkit_command

SOURCE = '''
from dataclasses import dataclass
import spvkit

@dataclass
class Rebind(spvkit.passes.Pass):
    """Add to every binding."""
    by: int = 1

    def apply(self, module):
        for variable in module.decorated("Binding"):
            if self.by < 0:
                raise spvkit.RefusalError(variable.diagnostic("negative", "cannot move it down"))
            variable.decorate("Binding", variable.decorations["Binding"][0] + self.by)
            yield variable.diagnostic("moved", f"moved %{variable.id}")
'''


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "my_passes.py").write_text(SOURCE)
    (tmp_path / "in").mkdir()
    for name in "abcd":
        (tmp_path / "in" / f"{name}.spvasm").write_text(cases.shader("OpReturn"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def bindings(*paths):
    variables = [spvkit.load(path).decorated("Binding")[0] for path in paths]
    return [variable.decorations["Binding"][0] for variable in variables]


def test_by_class_from_the_command(project):
    spvkit_command("opt", "in/a.spvasm", "-o", "a.spv", "--pass", "my_passes:Rebind:by=0x10")
    spvkit_command("translate", "in", "-o", "out", "-j2", "--pass", "my_passes:Rebind")
    assert bindings("a.spv", *(project / "out").iterdir()) == [16, 1, 1, 1, 1]


def test_a_refusal_fails_the_file(project):
    outcome = spvkit_command(
        "translate", "in", "-o", "out", "-p", "my_passes:Rebind:by=-1", status=1
    )
    assert "cannot move it down [negative]" in outcome.stderr
    assert not (project / "out" / "a.spv").exists()


def test_by_entry_point(project, monkeypatch):
    package = project / "my_passes-1.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Name: my-passes\nVersion: 1\n")
    (package / "entry_points.txt").write_text(
        "[spvkit.passes]\nshift = my_passes:Rebind\nlost = no:No"
    )
    monkeypatch.setenv("PYTHONPATH", str(project), prepend=os.pathsep)
    spvkit_command("translate", "in", "-o", "out", "-j2", "--pass", "shift:by=3")
    assert bindings("out/d.spv") == [3]
    listing = spvkit_command("passes")
    assert b"shift\n    Add to every binding.\n    by=1\n" in listing.stdout
    assert "cannot load the pass no:No" in listing.stderr


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_in_worker_processes(project, method):
    script = f"""
import multiprocessing, spvkit, my_passes
multiprocessing.set_start_method({method!r})
results = spvkit.translate("in", "out", jobs=2, passes=[my_passes.Rebind(5)])
assert {{(one.status, one.passes[0].notes[0].code) for one in results}} == {{("changed", "moved")}}
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert bindings(*(project / "out").iterdir()) == [5] * 4


def test_a_pass_that_cannot_travel_is_refused_at_once(project):
    lock = threading.Lock()

    class Local(Pass):
        def apply(self, module):
            with lock:
                module.functions[0].name = "renamed"

    with pytest.raises(spvkit.UsageError, match="cannot be sent to a worker"):
        spvkit.translate("in", "out", jobs=2, passes=[Local()])
    assert {one.status for one in spvkit.translate("in", "out", jobs=1, passes=[Local()])} == {
        "changed"
    }


@pytest.mark.usefixtures("project")
@pytest.mark.parametrize(
    ("spelling", "message"),
    [
        ("absent:Rebind", "No module named 'absent'"),
        ("my_passes:Absent", "has no attribute 'Absent'"),
        ("my_passes:dataclass", "is not a subclass"),
        ("my_passes:Rebind:by=x", "by takes a whole number"),
        ("my_passes:Rebind:by", "by needs a value"),
        ("struturize:kernels=true", "there is no pass 'struturize'"),
    ],
)
def test_a_wrong_spelling(spelling, message):
    assert (
        message in spvkit_command("opt", "in/a.spvasm", "-o", "x", "-p", spelling, status=2).stderr
    )


@dataclass(frozen=True)
class Options(Pass):
    needed: str
    scale: float = 1.0
    limit: int | None = 4
    sets: tuple[int, ...] = ()
    mode: Literal["fast", "small"] = "fast"

    def apply(self, module):
        CONFIGURED.append(self)


CONFIGURED = []


def configured(settings):
    spvkit.run(cases.compute(), f"{__name__}:Options:{settings}")
    return CONFIGURED.pop()


def test_options_are_read_by_their_types():
    made = configured("needed=a:b,scale=0.5,limit=none,sets=1+2,mode=small")
    assert made == Options("a:b", 0.5, None, (1, 2), "small")
    with pytest.raises(spvkit.UsageError, match="needs its option needed"):
        configured("")
    with pytest.raises(spvkit.UsageError, match="choose from fast, small"):
        configured("needed=,mode=slow")


@pytest.mark.parametrize("result", [True, False, "done", ["done"], object()])
def test_a_result_that_is_not_notes_is_named_and_rolled_back(result):
    class Rename(Pass):
        def apply(self, module):
            module.functions[0].name = "renamed"
            return result

    module = cases.load("pointers/member-argument")
    before = bytes(module)
    with pytest.raises(spvkit.UsageError, match=r"the pass rename gave a \w+, which is not a note"):
        spvkit.run(module, Rename())
    assert bytes(module) == before
