"""Retypes buffers without moving a byte. The layout passes differ only in their planner.

A planner gives each laid-out type a shape, and `spvkit.rewrite.Retyping` applies them. Values keep
the old types, which lose their layout decorations.
"""

from __future__ import annotations

from dataclasses import dataclass

from spvkit.errors import Diagnostic
from spvkit.ir import Module
from spvkit.passes.layout.driver import retype
from spvkit.passes.layout.matrices import MatrixStridePlanner, RowMajorPlanner
from spvkit.passes.layout.padding import ArrayPlanner
from spvkit.rewrite import Pass, option

_MAX_VARIANTS = 4096
_MAX_VARIANTS_SUMMARY = "the most copies of functions to make, for pointers to different layouts"


@dataclass(frozen=True)
class TransposeRowMajor(Pass):
    """Turn each row-major matrix into the column-major one of the transposed shape."""

    max_variants: int = option(_MAX_VARIANTS, _MAX_VARIANTS_SUMMARY)

    wakes_on = ("Decoration.RowMajor",)

    def apply(self, module: Module) -> list[Diagnostic]:
        if "row-major" not in module.unnatural_layouts():
            return []
        return retype(module, RowMajorPlanner, self.max_variants)


@dataclass(frozen=True)
class DecomposeStridedMatrices(Pass):
    """Turn each matrix whose stride is not the natural one into an array of vectors."""

    max_variants: int = option(_MAX_VARIANTS, _MAX_VARIANTS_SUMMARY)

    wakes_on = ("Decoration.MatrixStride", "Decoration.RowMajor")

    def apply(self, module: Module) -> list[Diagnostic]:
        if module.unnatural_layouts().isdisjoint(("matrix-stride", "row-major")):
            return []
        return retype(module, MatrixStridePlanner, self.max_variants)


@dataclass(frozen=True)
class DecomposeStridedArrays(Pass):
    """Pad array elements to their strides, and lower what is under-aligned to scalars."""

    wgsl: bool = option(
        False, "also pad every gap between members, and repack uniform blocks that WGSL forbids"
    )
    max_variants: int = option(_MAX_VARIANTS, _MAX_VARIANTS_SUMMARY)

    wakes_on = ("Decoration.Offset", "Decoration.ArrayStride")

    def apply(self, module: Module) -> list[Diagnostic]:
        tolerated = () if self.wgsl else ("gap", "uniform")
        if not module.unnatural_layouts().difference(tolerated):
            return []
        return retype(module, lambda: ArrayPlanner(self.wgsl), self.max_variants)
