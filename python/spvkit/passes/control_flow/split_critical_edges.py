from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from spvkit.errors import Diagnostic
from spvkit.ir import Module
from spvkit.rewrite import Pass, SplitEdges, counted, split_critical_edges


@dataclass(frozen=True)
class SplitCriticalEdges(Pass):
    """Put a block on every critical edge that can take one, and report the others."""

    takes_any_module = True

    def apply(self, module: Module) -> list[Diagnostic]:
        return [note for result in split_critical_edges(module) for note in _notes(result)]


def _notes(result: SplitEdges) -> Iterator[Diagnostic]:
    if count := result.added_blocks:
        yield result.function.diagnostic("edges-split", f"split {counted(count, 'critical edge')}")
    for branch, targets, reason in result.left:
        source = branch.block.id if branch.block else 0
        ends = ", ".join(f"%{target}" for target in targets)
        edges = "edges" if targets[1:] else "edge"
        yield branch.diagnostic("edge-left", f"left the {edges} from %{source} to {ends}: {reason}")
