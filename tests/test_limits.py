"""Input at and past the limits, in a child process that has 1 GB of address space."""

import json
import os
import sys
from dataclasses import dataclass

import pytest
from click.testing import CliRunner

import spvkit
from spvkit.cli import main
from spvkit.passes import Pass
from spvkit.targets import TARGETS
from support import binaries, cases, extremes
from support.command import python, spvkit_command
from support.corpus import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
# The cases are SPIR-V 1.3.
TARGETS_FOR_1_3 = [target for target in TARGETS if target != "vulkan1.0"]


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


def padded(words, count):
    """A shader with an instruction repeated before its return."""
    binary = extremes.shader()
    return binary[:-8] + binaries.pack(words) * count + binary[-8:]


NOP, LABEL = [1 << 16], [2 << 16 | 248, 1]
TOO_LARGE_FOR_THE_CAP = {
    "words": lambda: extremes.shader() + bytes(100_000_000),
    "instructions": lambda: padded(NOP, 4_000_000),
    "blocks": lambda: padded(LABEL, 1_000_000),
    "assembly": lambda: b"OpCapability Shader\n" + b"OpNop\n" * 5_000_000,
    "hex": lambda: b"0x07230203,0x10000,0,9,0," + b"0," * 15_000_000,
}


@pytest.mark.parametrize("name", TOO_LARGE_FOR_THE_CAP)
def test_a_file_that_would_not_fit_under_the_cap_is_refused(name, tmp_path):
    path = tmp_path / "large"
    path.write_bytes(TOO_LARGE_FOR_THE_CAP[name]())
    outcome = spvkit_command("dis", path, status=1, preexec_fn=extremes.cap_memory)
    path.unlink()
    assert "capped at 953 MiB [too-large]" in outcome.stderr


def test_the_largest_module_that_loads_under_the_cap_can_be_worked_on_but_not_grown(tmp_path):
    script = """if True:
        import sys, spvkit
        from support import damage
        binary = open(sys.argv[1], "rb").read()
        def grow(module):
            with module.transaction():
                module.functions[0].clone()
        names = ("disassemble", "check", "compact-ids", "vulkan")
        for operation in [*map(damage.operations().get, names), spvkit.to_wgsl, grow]:
            error = damage.attempt(operation, binary)
            print(error and ("capped at" in str(error) and error.diagnostics[0].code))
    """
    (tmp_path / "large").write_bytes(padded(NOP, 3_200_000))
    said = python("-c", script, tmp_path / "large", preexec_fn=extremes.cap_memory)
    assert said.split() == ["None"] * 4 + ["limit"] * 2


def test_without_a_cap_only_the_stated_limits_apply():
    assert spvkit.load(padded(NOP, 4_000_000)).functions


def test_running_out_of_memory_is_a_message_on_the_command_line(monkeypatch):
    def exhausted(*arguments, **options):
        raise MemoryError

    monkeypatch.setattr(spvkit, "load", exhausted)
    outcome = CliRunner().invoke(main, ["dis", "-"], input=b"")
    assert outcome.exit_code == 1
    assert "[out-of-memory]" in outcome.output


def test_a_long_name_with_many_uses_is_printed_as_a_number():
    name = "long" * 250

    def text(count):
        structs = extremes.levels(count, "%s{0} = OpTypeStruct" + " %uint" * 10_000)
        binary = extremes.shader(annotations=f'OpName %uint "{name}"', declarations=structs)
        return spvkit.load(binary).disassemble()

    assert f"%{name}" in text(1)
    assert f"%{name}" not in text(10)


def test_faults_take_little_room_however_many_there_are():
    faults = extremes.levels(10_050, "%v{0} = OpIAdd %uint %n %missing")
    binary = extremes.shader(
        f"OpLine %file 1 1\n{faults}\n%v1 = OpIAdd %uint %n %n",
        annotations=f'%file = OpString "{"x" * 200_000}"',
    )
    # On one line, where each fault's column is far from the start.
    text = ",".join(map(hex, binaries.unpack(binary)))
    *undefined, duplicate, rest = spvkit.check(spvkit.load(text.encode() + b"\n"))
    assert len(undefined) == 10_000
    assert duplicate.code == "duplicate-id"
    assert (rest.code, rest.message) == ("limit", "50 more faults are not listed")
    assert undefined[0].source == "x" * 1024 + ":1"
    column = int(undefined[-1].place.removeprefix("line 1, column "))
    assert text[column - 1 :].startswith("0x50080,")


def test_one_instruction_has_only_a_few_faults_of_a_kind():
    members = " ".join(f"%missing{number}" for number in range(30_000))
    module = spvkit.load(extremes.shader(declarations=f"%wide = OpTypeStruct {members}"))
    assert [fault.code for fault in spvkit.check(module)] == ["undefined-id"] * 4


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
        spvkit.run(module, "decompose-strided-arrays", Multiply())
    assert bytes(module) == binary
    assert module.functions[0].clone()
