"""Names and strings from a shader stay text, wherever they are shown."""

import json
import re

import pytest
from click.testing import CliRunner

import spvkit
from spvkit.cli import main
from support import binaries, cases, oracles
from support.command import spvkit_command

NAMES = [
    b'a"\nOpCapability Kernel\n;"\\',
    b"x */ fn injected() {} /* //",
    b"x;\n@compute @workgroup_size(1) fn injected() {}",
    b'"}\n{"status": "injected',
    b"\x1b]0;title\x07\x1b[2J",
    b"over\rwritten\x08\x7f",
    "\x9b2J\u202e\u2028".encode(),
    b"%1 {0} {} %s",
    b"fn",
    b"__x",
    b"42",
    b"",
]
PLACEHOLDER = b"placeholder\0"
CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f]")


def named(name, body="OpStore %out %n\nOpReturn"):
    """A shader in which the file, the entry point and everything with a name have this one."""
    ids = ("main", "entry", "buffer", "Buffer", "n", "size")
    text = cases.shader(
        f"OpLine %file 1 1\n%sum = OpIAdd %uint %n %size\nOpStore %in %sum\n{body}",
        annotations='%file = OpString "placeholder"\nOpMemberName %Buffer 0 "placeholder"\n'
        + "".join(f'OpName %{id} "placeholder"\n' for id in ids)
        + "OpDecorate %size SpecId 0",
        declarations="%size = OpSpecConstant %uint 1",
    )
    binary = bytes(spvkit.assemble(text.replace('"main"', '"placeholder"')))
    padded, parts = name + bytes(4 - len(name) % 4), [binary[: binaries.HEADER_BYTES]]
    for opcode, operands in binaries.instructions(binary):
        data = binaries.pack(operands).replace(PLACEHOLDER, padded)
        parts.append(binaries.encode(opcode, binaries.unpack(data)))
    return b"".join(parts)


@pytest.mark.parametrize("name", [*NAMES, b"\xff\xfe not UTF-8"], ids=range(len(NAMES) + 1))
def test_in_assembly(name):
    binary = named(name)
    module = spvkit.load(binary)
    raw, friendly = module.disassemble(raw_ids=True), module.disassemble()
    assert not CONTROLS.search(raw + friendly + repr(module) + repr(module.entry_points))
    assert bytes(spvkit.assemble(raw)) == binary
    assert oracles.spirv_as(raw.encode())[20:] == binary[20:]
    opcodes = [found.opcode for found in module.instructions]
    assert [found.opcode for found in spvkit.assemble(friendly).instructions] == opcodes


@pytest.mark.parametrize("name", NAMES, ids=range(len(NAMES)))
def test_in_wgsl(name):
    def shape(binary):
        module = spvkit.load(binary)
        assert not CONTROLS.search(str(spvkit.legalize(module, "webgpu")))
        return re.sub(r"\w+", "word", spvkit.to_wgsl(module))

    assert shape(named(name)) == shape(named(b"plain"))


def shown(command, binary):
    outcome = CliRunner().invoke(main, command.split(), input=binary, catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output
    assert not CONTROLS.search(outcome.output)
    return outcome.output


@pytest.mark.parametrize("name", NAMES, ids=range(len(NAMES)))
def test_in_descriptions_and_graphs(name):
    def graph(binary):
        return re.sub(r'"([^"\\]|\\.)*"', "text", shown("cfg - --instructions", binary))

    binary = named(name)
    assert graph(binary) == graph(named(b"plain"))
    [entry] = json.loads(shown("info - --json", binary))["entry_points"]
    assert entry["name"] == name.decode()
    assert shown("info -", binary)


def test_in_json_and_on_the_terminal(tmp_path):
    source, report = tmp_path / "in", tmp_path / "report.jsonl"
    source.mkdir()
    for number, name in enumerate(NAMES):
        (source / f"{number}.spv").write_bytes(named(name))
        faulty = named(name, "OpStore %out %missing\nOpReturn")
        (source / f"{number}\x1b[2J\n.spv").write_bytes(faulty)
    options = ["-o", tmp_path / "out", "--target", "webgpu", "--report", report, "-j", 1]
    translated = spvkit_command("translate", source, *options, status=1)
    checked = spvkit_command("check", source, status=1)
    assert not CONTROLS.search(translated.stderr + checked.stderr)
    assert "\\x1b]0;title" in checked.stderr
    assert report.read_bytes().isascii()
    statuses = [json.loads(line)["status"] for line in report.read_text().splitlines()]
    assert len(statuses) == 2 * len(NAMES)
    assert statuses.count("failed") == len(NAMES)
