from __future__ import annotations

from dataclasses import dataclass

from spvkit.ir import Module
from spvkit.rewrite import Pass


@dataclass(frozen=True)
class CompactIds(Pass):
    """Renumber ids from 1, in order of first appearance."""

    takes_any_module = True

    def apply(self, module: Module) -> None:
        module.compact_ids()
