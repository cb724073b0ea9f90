from __future__ import annotations

from dataclasses import dataclass

from spvkit.errors import Diagnostic
from spvkit.ir import Module
from spvkit.rewrite import Pass, Structurized, counted, option, structurize


@dataclass(frozen=True)
class Structurize(Pass):
    """Give every function valid structured control flow, without duplicating a block."""

    takes_any_module = True

    kernels: bool = option(False, "structure Kernel modules too, which SPIR-V does not require")

    @property
    def only_repairs(self) -> bool:
        return not self.kernels

    def apply(self, module: Module) -> list[Diagnostic]:
        results = structurize(module, kernels=self.kernels)
        return [one.function.diagnostic("restructured", _summary(one)) for one in results]


def _summary(result: Structurized) -> str:
    parts = [f"repaired {', '.join(result.faults)}"]
    if count := result.added_blocks:
        parts.append(f"added {counted(count, 'block')}")
    if count := result.removed_blocks:
        parts.append(f"removed {counted(count, 'unreachable block')}")
    if count := result.dispatch_loops:
        parts.append(f"gave {counted(count, 'loop')} a dispatch header")
    return "; ".join(parts)
