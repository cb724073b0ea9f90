from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from spvkit import _native
from spvkit.errors import Diagnostic
from spvkit.ir import Function, Instruction, Module
from spvkit.passes._base import Pass, counted


@dataclass(frozen=True)
class SplitCriticalEdges(Pass):
    """Put a block on every critical edge that can take one, and report the others."""

    _takes_any_module = True

    def apply(self, module: Module) -> list[Diagnostic]:
        results = _native.split_critical_edges(module._handle)
        return [note for result in results for note in _notes(module, result)]


def _notes(module: Module, result: _native.SplitEdges) -> Iterator[Diagnostic]:
    if count := result["count"]:
        function = Function(module, result["function"])
        yield function.diagnostic("edges-split", f"split {counted(count, 'critical edge')}")
    for slot, targets, reason in result["left"]:
        branch = Instruction(module, slot)
        source = branch.block.id if branch.block else 0
        ends = ", ".join(f"%{target}" for target in targets)
        edges = "edges" if targets[1:] else "edge"
        yield branch.diagnostic("edge-left", f"left the {edges} from %{source} to {ends}: {reason}")
