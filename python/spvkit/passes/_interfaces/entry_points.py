"""Entry points that share a function."""

from __future__ import annotations

from dataclasses import dataclass

from spvkit.ir import Module
from spvkit.passes._base import Pass


@dataclass(frozen=True)
class SeparateEntryPoints(Pass):
    """Give each entry point a function of its own."""

    def apply(self, module: Module) -> None:
        entries = module.entry_points
        if len(entries) < 2:
            return
        modes = module.find("OpExecutionMode", "OpExecutionModeId")
        taken = set()
        for entry in entries:
            function = entry.function
            if function in taken:
                copy = function.clone()[function]
                entry.instruction.set_operand(1, copy)
                for mode in modes:
                    if mode.operands[0] == function.id:
                        module.add(mode.opcode, copy, *mode.operands[1:])
            taken.add(function)
