"""Line information that naga cannot read."""

from __future__ import annotations

from dataclasses import dataclass

from spvkit.ir import Module
from spvkit.rewrite import Pass


@dataclass(frozen=True)
class StripLines(Pass):
    """Remove all line information, if some of it stands where naga takes none."""

    wakes_on = ("OpLine", "OpNoLine")

    def apply(self, module: Module) -> None:
        lines = module.find("OpLine", "OpNoLine")
        if any(line.block is None or line.opcode == "OpNoLine" for line in lines):
            module.erase(*lines)
