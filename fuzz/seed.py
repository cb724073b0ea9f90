"""Writes the project's own cases into a corpus for each fuzz target."""

import struct
from pathlib import Path

import spvkit

ROOT = Path(__file__).resolve().parents[1]
# Four bits of the generator word choose the rewrite.
REWRITES = 16


def number_lists(binary):
    words = struct.unpack(f"<{len(binary) // 4}I", binary)
    yield "const uint32_t code[] = {" + ", ".join(f"{word:#010x}" for word in words) + "};\n"
    yield "/* bytes */ {" + ",".join(f"{byte:#04x}" for byte in binary) + "}\n"
    yield " ".join(map(str, words))
    yield "\n".join(f"{word:08x}" for word in words)
    yield binary.hex("\n", -30)


def seeds(path):
    binary = spvkit.assemble(path.read_text()).to_bytes()
    lists = list(number_lists(binary))
    return {
        "binary": [binary],
        "assembly": [path.read_bytes()],
        "hex": [*map(str.encode, lists), lists[0].encode("utf-16")],
        "rewrites": [binary[:8] + struct.pack("<I", n) + binary[12:] for n in range(REWRITES)],
    }


for path in [*ROOT.glob("tests/cases/**/*.spvasm"), *ROOT.glob("examples/**/*.spvasm")]:
    for target, inputs in seeds(path).items():
        folder = ROOT / "fuzz" / "corpus" / target
        folder.mkdir(parents=True, exist_ok=True)
        for number, data in enumerate(inputs):
            (folder / f"{path.stem}-{number}").write_bytes(data)
