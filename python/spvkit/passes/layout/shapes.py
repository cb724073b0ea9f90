"""Shapes: what an old type becomes in memory, and how a pointer gets to its parts."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

from spvkit.ir import Instruction, Layout, Type
from spvkit.passes.layout.indices import IndexBuilder
from spvkit.passes.layout.measures import count_of, extent, part_at, parts_of
from spvkit.rewrite import ARRAYS, Index

_MOST_UNROLLED = 16


@dataclass(frozen=True, slots=True)
class Place:
    """A pointer that is not yet written down: an access chain over the new types."""

    base: Instruction
    shape: Shape
    indices: tuple[Index, ...] = ()
    pending: Index = 0
    """For a virtual shape, what its part of the address is."""
    is_non_uniform: bool = False

    def into(self, shape: Shape, *indices: Index, pending: Index = 0) -> Place:
        return Place(self.base, shape, (*self.indices, *indices), pending, self.is_non_uniform)

    def step(self, index: Index, code: IndexBuilder) -> Place:
        """Return the place that an index into the old type selects."""
        return self.shape.step(self, index, code)


class Shape:
    """Planning changes nothing in the module: new types are made when `stored` is first read."""

    is_changed = True
    is_possible = True
    """Whether `stored` can be made. If not, reading it refuses."""
    is_virtual = False
    """Whether no pointer can name it, so that it takes one to its holder and a pending index."""
    is_recut = False
    """Whether its scalars are kept as the bits of integers of another width."""
    matrix: tuple[int | None, bool] | None = None
    """The stride, and whether it is row-major, for a member that holds its matrices."""

    def __init__(self, layout: Layout, size: int | None = None, alignment: int = 1) -> None:
        self.layout = layout
        self.type = layout.type
        self.size = size
        self.alignment = alignment

    @cached_property
    def stored(self) -> Type:
        """The type that the real pointer points to."""
        return self._make_type()

    def _make_type(self) -> Type:
        return self.type

    def part(self, index: int) -> Shape:
        """Return the shape of a member, or for any index of an element."""
        return Same(part_at(self.layout, index))

    def step(self, place: Place, index: Index, code: IndexBuilder) -> Place:
        return place.into(self.part(index if isinstance(index, int) else 0), index)

    @cached_property
    def end(self) -> int:
        """Where the last scalar of the new type ends, padding members included."""
        return (self.size if self.is_changed else extent(self.layout)) or 0

    @cached_property
    def count(self) -> int | None:
        return count_of(self.layout)

    @cached_property
    def weight(self) -> int:
        """About how many accesses a whole load is written as. A loop counts its body once."""
        if not self.is_changed:
            return 1
        if self.layout.element:
            return self.part(0).weight * (1 if self.is_looped else self.count or 1)
        return sum([self.part(index).weight for index in range(self.count or 0)]) or 1

    @cached_property
    def has_loop(self) -> bool:
        parts = range(len(parts_of(self.layout)) if self.is_changed else 0)
        return bool(parts) and (self.is_looped or any(self.part(one).has_loop for one in parts))

    @cached_property
    def is_looped(self) -> bool:
        is_array = self.type.kind in ARRAYS
        return is_array and (not self.count or self.count * self.part(0).weight > _MOST_UNROLLED)


class Same(Shape):
    """A type that stays as it is."""

    is_changed = False

    def __init__(self, layout: Layout, size: int | None = None, alignment: int = 1) -> None:
        super().__init__(layout, size, alignment)
        if layout.matrix_stride is not None:
            self.matrix = layout.matrix_stride, layout.row_major

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Same) and self.type == other.type

    def __hash__(self) -> int:
        return hash(self.type)


class Elements(Shape):
    """An array, matrix or vector that becomes an array. `holder` is a padded element, if any."""

    def __init__(
        self, layout: Layout, size: int | None, element: Shape, holder: Shape | None = None
    ) -> None:
        super().__init__(layout, size, (holder or element).alignment)
        self._element = element
        self._holder = holder
        self.is_padded = holder is not None
        self.matrix = None if holder else element.matrix
        self.is_possible = element.is_possible
        self.end = ((self.count or 1) - 1) * (layout.stride or 0) + (holder or element).end

    def _make_type(self) -> Type:
        module, element, kind = self.type.module, (self._holder or self._element), self.type.kind
        if kind in ("Vector", "Matrix"):
            return module.array_type(element.stored, self.count, stride=self.layout.stride)
        rest = self.type.instruction.operands[1:]
        array = module.add(f"OpType{kind}", element.stored, *rest).as_type()
        return array.copy_annotations(self.type)

    def part(self, index: int) -> Shape:
        return self._element

    def step(self, place: Place, index: Index, code: IndexBuilder) -> Place:
        return place.into(self._element, index, *[0] * bool(self._holder))


class Transposed(Shape):
    """A row-major matrix, as the matrix or the array whose columns are its rows."""

    def __init__(self, layout: Layout, as_array: bool) -> None:
        super().__init__(layout, layout.size)
        self._as_array = as_array
        self._column = Column(self)
        self.matrix = None if as_array else (layout.matrix_stride, False)

    @cached_property
    def rows(self) -> Shape:
        """The same memory, as the transposed matrix."""
        module, column = self.type.module, self._column.layout
        row = module.vector_type(part_at(column, 0).type, self.count or 0).layout
        transposed = module.matrix_type(row.type, self._column.count or 0)
        layout = replace(
            self.layout, type=transposed, stride=column.stride, row_major=False, element=row
        )
        return Elements(layout, self.size, Same(row)) if self._as_array else Same(layout)

    def _make_type(self) -> Type:
        return self.rows.stored

    def part(self, index: int) -> Shape:
        return self._column

    def step(self, place: Place, index: Index, code: IndexBuilder) -> Place:
        return place.into(self._column, pending=index)


class Column(Shape):
    """A column of a transposed matrix. Its index waits for that of the row."""

    is_virtual = True

    def __init__(self, matrix: Transposed) -> None:
        super().__init__(part_at(matrix.layout, 0))
        self._matrix = matrix

    def _make_type(self) -> Type:
        return self._matrix.stored

    def step(self, place: Place, index: Index, code: IndexBuilder) -> Place:
        return place.into(self.part(0), index, place.pending)
