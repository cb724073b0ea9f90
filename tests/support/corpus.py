"""The shared corpus: other projects' test modules, read where they lie."""

import csv
import os
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FOLDER = Path(os.environ.get("SPVKIT_CORPUS") or ROOT.parent / "shared" / "corpus")


@dataclass(frozen=True)
class Entry:
    path: Path
    env: str
    is_valid: bool
    tags: tuple[str, ...]

    @property
    def is_valid_for_vulkan(self):
        return self.is_valid and self.env.startswith("vulkan")


@cache
def entries():
    """Every module in the manifest; none if there is no corpus."""
    manifest = FOLDER / "manifest.tsv"
    if not manifest.exists():
        return []
    with manifest.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    return [
        Entry(
            FOLDER / row["path"], row["env"], row["valid"] == "yes", tuple(row["tags"].split(","))
        )
        for row in rows
    ]


@cache
def webgpu_candidates():
    """The valid Vulkan modules with a vertex, fragment or compute stage."""
    stage = re.compile(rb"^\s*OpEntryPoint\s+(Vertex|Fragment|GLCompute)\b", re.MULTILINE)
    return [
        entry
        for entry in entries()
        if entry.is_valid_for_vulkan and stage.search(entry.path.read_bytes())
    ]
