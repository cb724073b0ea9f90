"""Which files of a mixed folder are inputs."""

import random
import struct
import tracemalloc

import pytest

import spvkit
from spvkit.batch._discovery import expand
from support.batches import BROKEN, VALID, make_tree, read_tree

WORDS = ", ".join(f"{word:#010x}" for (word,) in struct.iter_unpack("<I", VALID))
HEADER = f"const uint32_t shader[] = {{{WORDS}}};\n"
BYTES = f"unsigned char shader[] = {{{', '.join(f'{byte:#04x}' for byte in VALID)}}};\n"
ASSEMBLY = BROKEN[BROKEN.index("OpCapability") :]
COMMENTS = "// A line of a long licence.\n" * 4000

UNRELATED = {
    "NOTES.md": "OpCapability Shader\nOpMemoryModel Logical GLSL450\n",
    "NOTES.txt": "OpCapability is the first instruction.\n",
    "NOTES": "OpCapability Shader\n\nThat line comes first.\nThen comes the memory model.\n",
    "TODO": "OpCapability: check\n",
    "guide.md": f"Embed it so:\n\n```c\n{HEADER[:200]} ... }};\n```\n",
    "build.log": f"[1/2] shader.h\n{HEADER[:200]}\nerror: expected '}}'\n",
    "magic.txt": "0x07230203\n",
    "word.c": "static const uint32_t magic[] = {0x07230203};\nint main(void) { return 0; }\n",
    "bytes.c": "const unsigned char magic[4] = {0x03, 0x02, 0x23, 0x07};\n",
    "writer.cpp": "uint32_t header[] = {0x07230203, 0x00010000, 0, bound, 0};\n",
    "empty_module.c": "uint32_t header[] = {0x07230203, 0x00010000, 0, 1, 0};\n",
    "formats.py": f"MAGICS = [0x07230203{', 0x464c457f' * 12}]\n",
    "declared.spv.h": "#pragma once\nextern const uint32_t shader[];\n",
    "shader.spv.d": "shader.spv: shader.frag\n",
    "library.a": b"!<arch>\n\0\0" + VALID,
    "empty.h": "",
}
SOUND = {
    "comments.h": COMMENTS + HEADER,
    "defines.cpp": "#define SOMETHING 1\n" * 5000 + BYTES,
    "words.inc": COMMENTS + WORDS + "\n",
    "wide.h": (COMMENTS + HEADER).encode("utf-16"),
    "listing.txt": COMMENTS.replace("//", ";") + ASSEMBLY,
    "listing.log": ASSEMBLY,
    "straddling.h": " " * (65536 - 32) + HEADER,
}
DAMAGED = {
    "cut.dat": VALID[:-6],
    "cut.log": VALID[:8],
    "cut.h": HEADER[:60],
    "late.h": COMMENTS + HEADER[:300],
    "short.c": HEADER[: HEADER.rindex(",")] + "};\n",
    "two.h": HEADER + HEADER,
    "cut.txt": ASSEMBLY[:70],
    "typo.txt": ASSEMBLY.replace("OpMemoryModel", "0pMemoryModel"),
    "empty.spv.h": "",
    "early.spv.h": HEADER[:32],
    "magic.spv.h": HEADER.replace("0x07230203", "0x07230204"),
    "word.spv.h": HEADER.replace("0x00020011", "oops"),
}


@pytest.mark.parametrize("name", UNRELATED)
def test_a_file_that_only_mentions_spirv_is_no_input(tmp_path, name):
    assert not list(expand(str(make_tree(tmp_path, {name: UNRELATED[name]}))))


@pytest.mark.parametrize("name", SOUND)
def test_a_module_is_found_after_any_preamble(tmp_path, name):
    spvkit.translate(make_tree(tmp_path / "in", {name: SOUND[name]}), tmp_path / "out")
    assert len(read_tree(tmp_path / "out")) == 1


@pytest.mark.parametrize("name", DAMAGED)
def test_a_damaged_module_is_an_input(tmp_path, name):
    (found,) = expand(str(make_tree(tmp_path, {name: DAMAGED[name]})))
    with pytest.raises(spvkit.ParseError):
        spvkit.load(found)


def test_a_header_is_searched_to_its_end(tmp_path):
    assert list(expand(str(make_tree(tmp_path, {"a.h": COMMENTS * 160 + HEADER}))))


@pytest.mark.parametrize("start", [b"", b"\x7fELF", random.Random(0).randbytes(1 << 16)], ids=len)
def test_little_is_read_of_a_large_binary(tmp_path, start):
    with open(tmp_path / "large.bin", "wb") as file:
        file.write(start)
        file.truncate(1 << 30)
    tracemalloc.start()
    try:
        assert not list(expand(str(tmp_path)))
        assert tracemalloc.get_traced_memory()[1] < 1 << 20
    finally:
        tracemalloc.stop()
