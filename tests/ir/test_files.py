"""Files as people have them."""

import errno
import pickle
import struct

import pytest

import spvkit
from support import cases, oracles
from support.binaries import HEADER_BYTES, encode, instructions, pack, unpack, without_generator

GLSL = """#version 450
layout(binding = 0) buffer Data { uint words[]; };
uint twice(uint x) { return 2 * x; }
void main() { if (words[0] > 1) words[1] = twice(words[0]); }
"""
TEXT = cases.text("control-flow/two-entry-loop")
BINARY = bytes(spvkit.assemble(TEXT))


@pytest.fixture
def glsl(tmp_path):
    path = tmp_path / "shader.comp"
    path.write_text(GLSL)
    return path


def read_error(data):
    with pytest.raises(spvkit.ParseError) as caught:
        spvkit.load(data)
    [diagnostic] = caught.value.diagnostics
    assert diagnostic.place
    return diagnostic


FORMS = {
    "big-endian": struct.pack(f">{len(BINARY) // 4}I", *unpack(BINARY)),
    "padded": BINARY + bytes(64),
    "padded to no whole word": BINARY + bytes(3),
    "bytearray": bytearray(BINARY),
    "memoryview of words": memoryview(BINARY).cast("I"),
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "bom": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian": TEXT.encode("utf-16-be"),
}


@pytest.mark.parametrize("data", FORMS.values(), ids=FORMS)
def test_a_form_gives_the_same_module(data):
    assert spvkit.load(data).to_bytes() == BINARY


@pytest.mark.parametrize(
    ("program", "common", "form"),
    [
        ("glslang", "-V", ["-x"]),
        ("glslang", "-V", ["--vn", "shader"]),
        ("glslc", "-c", ["-mfmt=c"]),
        ("glslc", "-c", ["-mfmt=num"]),
    ],
)
def test_a_compilers_hex_output_is_its_binary(glsl, program, common, form):
    binary, listing = glsl.with_name("binary"), glsl.with_name("listing")
    oracles.output(program, common, glsl, "-o", binary)
    oracles.output(program, common, glsl, *form, "-o", listing)
    assert spvkit.load(listing).to_bytes() == binary.read_bytes()


NOT_SPIRV = {
    "empty": b"",
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n",
    "GLSL": GLSL.encode(),
    "HLSL": b"RWBuffer<uint> b : register(u0);\n[numthreads(1, 1, 1)]\nvoid main() {}\n",
    "DXBC": b"DXBC" + bytes(60),
}


@pytest.mark.parametrize("cause", NOT_SPIRV)
def test_an_error_names_what_the_file_is(cause):
    assert cause in read_error(NOT_SPIRV[cause]).message


def test_a_binary_cut_anywhere_is_called_truncated(glsl):
    binary = oracles.output("glslc", glsl, "-o", "-")
    assert {read_error(binary[:size]).code for size in range(1, len(binary))} == {"truncated"}


def test_assembly_cut_between_lines_is_called_truncated():
    lines = [line for line in TEXT.splitlines(keepends=True) if not line.startswith(";")]
    cuts = ("".join(lines[:count]).encode() for count in range(1, len(lines)))
    assert {read_error(cut).code for cut in cuts} == {"truncated"}


def test_an_error_gives_the_file_the_line_and_a_hint(tmp_path):
    path = tmp_path / "typo.spvasm"
    path.write_text("OpCapability Shader\n  OpMemoryModle Logical GLSL450\n")
    diagnostic = read_error(path)
    assert (diagnostic.file, diagnostic.place) == (str(path), "line 2, column 3")
    assert "OpMemoryModel" in diagnostic.hint


@pytest.mark.parametrize(
    "instruction", [pack([17]), encode(17, []), encode(17, [1, 1]), encode(10, [0x41414141])]
)
def test_a_malformed_instruction_is_placed(instruction):
    diagnostic = read_error(BINARY[:HEADER_BYTES] + instruction + BINARY[HEADER_BYTES:])
    assert (diagnostic.code, diagnostic.place) == ("malformed", "byte 20")


def test_a_missing_file_is_both_kinds_of_error(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent") as caught:
        spvkit.load(tmp_path / "absent")
    assert isinstance(caught.value, spvkit.Error)
    assert pickle.loads(pickle.dumps(caught.value)).diagnostics == caught.value.diagnostics


@pytest.mark.parametrize("path", cases.paths("files"), ids=lambda path: path.stem)
def test_a_case_keeps_every_bit(path):
    expected = oracles.spirv_as(path.read_bytes())
    assert without_generator(bytes(spvkit.load(path))) == without_generator(expected)
    module = spvkit.load(expected)
    assert module.to_bytes() == expected
    text = module.disassemble(raw_ids=True)
    assert spvkit.assemble(text).to_bytes() == expected
    assert oracles.spirv_as(text.encode()) == expected
    assert len(bytes(spvkit.assemble(module.disassemble()))) == len(expected)


@pytest.mark.parametrize("name", ["0", "00", "0x0", "4294967295", "4294967296", "9" * 30])
def test_a_number_that_no_id_can_have_is_a_name(name):
    module = spvkit.assemble(cases.text("vulkan/id-zero").replace("%0 =", f"%{name} ="))
    assert module.functions[0].entry_block.id == 4
    assert not spvkit.legalize(module).changed
    oracles.assert_valid(module)


def test_an_unknown_capability_fails_validation_on_that_operand_alone():
    module = cases.load("files/unknown-capability")
    assert module.capabilities == ("Shader", "60001")
    report = spvkit.legalize(module)
    assert not report.changed
    assert [note.code for one in report for note in one.notes] == ["unknown"]
    assert "60001" in oracles.complaint(module)


def test_an_unknown_opcode_survives_and_blocks_renaming():
    binary = BINARY[:HEADER_BYTES] + encode(60000, [1, 2]) + BINARY[HEADER_BYTES:]
    module = spvkit.load(binary)
    assert next(instructions(bytes(spvkit.assemble(module.disassemble())))) == (60000, [1, 2])
    with pytest.raises(spvkit.RefusalError, match="opcode 60000"):
        spvkit.run(module, "compact-ids")
    assert module.to_bytes() == binary


def test_the_version_comes_from_env_then_the_comment_then_the_default():
    commented = "; SPIR-V\n; Version: 1.5\n" + TEXT
    assert spvkit.assemble(commented, env="vulkan1.0").version == (1, 0)
    assert spvkit.assemble(commented).version == (1, 5)
    assert spvkit.assemble(TEXT).version == (1, 3)


def test_save_chooses_the_form_by_suffix(tmp_path):
    module = spvkit.load(BINARY)
    module.save(tmp_path / "new" / "a.spv")
    module.save(tmp_path / "a.spvasm")
    assert (tmp_path / "new" / "a.spv").read_bytes() == BINARY
    assert (tmp_path / "a.spvasm").read_text() == module.disassemble()


def test_a_file_error_keeps_the_systems_fields_between_processes(tmp_path):
    with pytest.raises(FileNotFoundError) as raised:
        spvkit.load(path := tmp_path / "absent")
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.errno, error.filename, str(error)) == (errno.ENOENT, str(path), str(raised.value))
