"""Write the facts that rspirv's grammar lacks to rust/core/build/khronos.tsv.

Usage: python scripts/update_grammar.py PREFIX/include/spirv

PREFIX is where the spirv-headers package is installed. Run this after upgrading it or rspirv.
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parent.parent
Entry = dict[str, Any]
Row = tuple[object, ...]

HEADING = """\
# Made by scripts/update_grammar.py from the machine-readable grammar and registry of
# SPIRV-Headers, copyright The Khronos Group Inc., under the MIT licence.
#
# opcode     name  number  operands                  (only those newer than rspirv)
# spelling   name  aliases  version  extensions
# kind       name  ValueEnum|BitEnum
# enumerant  name  value  aliases  parameters  version  extensions  capabilities
# generator  number  name
"""

# Extended instruction sets with operand kinds of their own, and rspirv's name for each set.
SETS_WITH_KINDS = {
    "debuginfo": "Debuginfo",
    "opencl.debuginfo.100": "OpenclDebuginfo100",
}


def rspirv_opcodes() -> set[str]:
    """Return the opcode names in the rspirv release that the build uses."""
    command = ["cargo", "metadata", "--locked", "--format-version=1"]
    packages = json.loads(subprocess.check_output(command, cwd=ROOT))["packages"]
    manifest = next(Path(p["manifest_path"]) for p in packages if p["name"] == "rspirv")
    table = (manifest.parent / "grammar" / "autogen_table.rs").read_text()
    return set(re.findall(r"inst!\(\s*(\w+)", table))


def operands(entries: list[Entry]) -> str:
    return ",".join(entry["kind"] + entry.get("quantifier", "") for entry in entries)


def listed(entry: Entry, key: str) -> str:
    return ",".join(entry.get(key, []))


def version(entry: Entry) -> str:
    """Return the minor version that made the entry core, or nothing for 1.0 and for never."""
    since: str = entry.get("version", "None")
    return "" if since in ("None", "1.0") else since.removeprefix("1.")


def opcode_rows(instructions: list[Entry]) -> Iterator[Row]:
    known = rspirv_opcodes()
    for entry in instructions:
        name = entry["opname"]
        if name.removeprefix("Op") not in known:
            yield "opcode", name, entry["opcode"], operands(entry.get("operands", []))
        # An opcode that needs a capability arrives with that capability.
        since = "" if entry.get("capabilities") else version(entry)
        if since or entry.get("aliases"):
            yield "spelling", name, listed(entry, "aliases"), since, listed(entry, "extensions")


def kind_rows(kinds: list[Entry], prefix: str = "") -> Iterator[Row]:
    for kind in kinds:
        if "enumerants" not in kind:
            continue
        yield "kind", prefix + kind["kind"], kind["category"]
        for entry in kind["enumerants"]:
            since = version(entry)
            yield (
                "enumerant",
                entry["enumerant"],
                int(str(entry["value"]), 0),
                listed(entry, "aliases"),
                operands(entry.get("parameters", [])),
                since,
                listed(entry, "extensions") if since else "",
                listed(entry, "capabilities") if kind["kind"] == "Capability" else "",
            )


def generator_rows(registry: Path) -> Iterator[Row]:
    for entry in ElementTree.parse(registry).iterfind("ids[@type='vendor']/id"):
        name = " ".join(filter(None, (entry.get("vendor"), entry.get("tool"))))
        yield "generator", entry.get("value"), name


def all_rows(headers: Path) -> Iterator[Row]:
    core = json.loads((headers / "unified1" / "spirv.core.grammar.json").read_text())
    yield from opcode_rows(core["instructions"])
    yield from kind_rows(core["operand_kinds"])
    for stem, prefix in SETS_WITH_KINDS.items():
        extended = json.loads((headers / "unified1" / f"extinst.{stem}.grammar.json").read_text())
        yield from kind_rows(extended["operand_kinds"], prefix)
    yield from generator_rows(headers / "spir-v.xml")


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    lines = ("\t".join(map(str, row)).rstrip() + "\n" for row in all_rows(Path(sys.argv[1])))
    (ROOT / "rust" / "core" / "build" / "khronos.tsv").write_text(HEADING + "".join(lines))


if __name__ == "__main__":
    main()
