from __future__ import annotations

from dataclasses import dataclass

from spvkit import _native
from spvkit.errors import Diagnostic
from spvkit.ir import Instruction, Module
from spvkit.passes._base import Pass, Trigger, counted, option, when


@dataclass(frozen=True)
class Structurize(Pass):
    """Give every function valid structured control flow, without duplicating a block."""

    _takes_any_module = True

    kernels: bool = option(False, "structure Kernel modules too, which SPIR-V does not require")

    _trigger = when("Check.fault")

    def _when(self) -> Trigger | None:
        return None if self.kernels else self._trigger

    def apply(self, module: Module) -> list[Diagnostic]:
        results = _native.structurize(module._handle, self.kernels)
        return [
            Instruction(module, result["function"]).diagnostic("restructured", _summary(result))
            for result in results
        ]


def _summary(result: _native.Restructured) -> str:
    parts = [f"repaired {', '.join(result['faults'])}"]
    if count := result["added_blocks"]:
        parts.append(f"added {counted(count, 'block')}")
    if count := result["removed_blocks"]:
        parts.append(f"removed {counted(count, 'unreachable block')}")
    if count := result["dispatch_loops"]:
        parts.append(f"gave {counted(count, 'loop')} a dispatch header")
    return "; ".join(parts)
