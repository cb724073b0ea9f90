"""The planners of `transpose-row-major` and `decompose-strided-matrices`."""

from __future__ import annotations

from abc import abstractmethod

from spvkit.ir import Layout
from spvkit.passes.layout.flat import Units
from spvkit.passes.layout.measures import ANY_ALIGNMENT
from spvkit.passes.layout.planning import Planner
from spvkit.passes.layout.shapes import Elements, SizedSame, SizedShape, Transposed
from spvkit.passes.layout.structs import Struct


class MatrixPlanner(Planner):
    """Replaces the matrices that `_replace` chooses, and whatever holds them.

    Only a transposed matrix can outgrow its place, since the padding after its last row becomes
    part of it. So a size here is where the last new matrix ends, and a limit of 1 forbids growth.
    """

    @abstractmethod
    def _replace(self, matrix: Layout) -> SizedShape | None: ...

    def _choose(self, layout: Layout, limit: int, is_uniform: bool) -> SizedShape:
        if layout.type.kind == "Matrix":
            shape = self._replace(layout)
            if shape and limit == 1 and shape.size != layout.extent:
                return self._shared(Units, layout, False, True)
            return shape or SizedSame(layout)
        if layout.element:
            element = self._fit(layout.element, limit, layout.stride, is_uniform)
            if element.is_changed:
                start = ((layout.type.length or 1) - 1) * (layout.stride or 0)
                return self._shared(Elements, layout, start + (element.size or 0), element)
        elif self._is_changed(layout, fields := self._fields(layout, limit, is_uniform)):
            size = max((field.offset or 0) + (field.shape.size or 0) for field in fields)
            return self._shared(Struct, layout, size, tuple(fields))
        return SizedSame(layout)

    def _fit(self, layout: Layout, aligned: int, room: int | None, is_uniform: bool) -> SizedShape:
        shape = self._plan(layout, 1 if aligned == 1 else ANY_ALIGNMENT, is_uniform)
        is_too_large = room is not None and (shape.size or 0) > room
        return self._plan(layout, 1, is_uniform) if is_too_large else shape


class RowMajorPlanner(MatrixPlanner):
    def _replace(self, matrix: Layout) -> SizedShape | None:
        return self._shared(Transposed, matrix, False) if matrix.row_major else None


class MatrixStridePlanner(MatrixPlanner):
    def _replace(self, matrix: Layout) -> SizedShape | None:
        if matrix.matrix_stride in (None, matrix.alignment):
            return None
        if matrix.row_major:
            return self._shared(Transposed, matrix, True)
        return self._shared(Elements, matrix, matrix.extent, SizedSame(matrix.part(0)))
