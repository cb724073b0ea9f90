from __future__ import annotations

from dataclasses import dataclass

from spvkit import _native
from spvkit.ir import Module
from spvkit.passes._base import Pass


@dataclass(frozen=True)
class CompactIds(Pass):
    """Renumber ids from 1, in order of first appearance."""

    _takes_any_module = True

    def apply(self, module: Module) -> None:
        _native.compact_ids(module._handle)
