"""Structs with new members, and the padding that goes into them."""

from __future__ import annotations

from typing import NamedTuple

from spvkit.ir import Layout, Type
from spvkit.passes._layout._code import Code, Index
from spvkit.passes._layout._flat import Spread
from spvkit.passes._layout._measures import UNIFORM_ALIGNMENT, round_up, scalars_in
from spvkit.passes._layout._shapes import Place, Shape

_MATRIX_DECORATIONS = ("RowMajor", "ColMajor", "MatrixStride")
# A buffer counts as having one of these only if every member has it, padding included.
_ACCESS_DECORATIONS = ("NonWritable", "NonReadable", "Coherent", "Volatile", "Restrict")
_WORD_SIZE = 4


class Field(NamedTuple):
    """A member of a new struct."""

    offset: int | None
    shape: Shape
    source: int | None = None
    """The old member that it stands for, or is a scalar of. Padding has none."""


class Struct(Shape):
    def __init__(self, layout: Layout, size: int | None, fields: tuple[Field, ...]) -> None:
        super().__init__(layout, size, max(field.shape.alignment for field in fields))
        self.fields = fields
        self.is_possible = all(field.shape.is_possible for field in fields)
        self.end = max((field.offset or 0) + field.shape.end for field in fields)
        self._indices: dict[int, list[int]] = {}
        for index, field in enumerate(fields):
            if field.source is not None:
                self._indices.setdefault(field.source, []).append(index)
        self._parts = {source: self._part(source) for source in self._indices}

    def _part(self, source: int) -> Shape:
        indices, member = self._indices[source], self.layout.members[source]
        if len(indices) == 1:
            return self.fields[indices[0]].shape
        start = member.offset or 0
        return Spread(
            member, self, {(self.fields[one].offset or 0) - start: one for one in indices}
        )

    def part(self, index: int) -> Shape:
        return self._parts[index]

    def step(self, place: Place, index: Index, code: Code) -> Place:
        assert isinstance(index, int), "tracing refuses any other index into a struct"
        indices = self._indices[index]
        return place.into(self._parts[index], *(indices if len(indices) == 1 else ()))

    def _make_type(self) -> Type:
        struct = _declare(self.type, self.fields).copy_annotations(self.type)
        old = self.type.member_decorations
        shared = {name: () for name in _ACCESS_DECORATIONS if all(name in one for one in old)}
        for index, field in enumerate(self.fields):
            decorations = shared if field.source is None else old[field.source]
            for name, parameters in decorations.items():
                if name != "Offset" and name not in _MATRIX_DECORATIONS:
                    struct.decorate(name, *parameters, member=index)
        for source, indices in self._indices.items():
            stem = self.layout.members[source].name
            for number, index in enumerate(indices if stem else ()):
                struct.set_member_name(index, stem if len(indices) == 1 else f"{stem}_{number}")
        return struct


class Padded(Shape):
    """The struct that holds an array's element, and fills the rest of its stride."""

    def __init__(self, layout: Layout, size: int, fields: tuple[Field, ...]) -> None:
        super().__init__(layout, size, max(field.shape.alignment for field in fields))
        self.fields = fields

    def _make_type(self) -> Type:
        struct = _declare(self.type, self.fields)
        struct.name = f"padded_{self.size}"
        struct.set_member_name(0, "value")
        return struct


def _declare(neighbour: Type, fields: tuple[Field, ...]) -> Type:
    struct = neighbour.module.add_struct_type(*[field.shape.stored for field in fields])
    for index, field in enumerate(fields):
        if field.offset is not None:
            struct.decorate("Offset", field.offset, member=index)
        if field.shape.matrix:
            stride, is_row_major = field.shape.matrix
            struct.decorate("RowMajor" if is_row_major else "ColMajor", member=index)
            if stride is not None:
                struct.decorate("MatrixStride", stride, member=index)
        if field.source is None:
            struct.set_member_name(index, f"padding_{field.offset}")
    return struct


class Filler(Shape):
    """Padding: a word, a narrower scalar like `scalar`, or an array of these or of four words."""

    def __init__(self, scalar: Layout, unit_size: int, count: int) -> None:
        super().__init__(scalar, unit_size * count, unit_size)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Filler) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    @property
    def _key(self) -> tuple[Type, int | None, int]:
        return self.type, self.size, self.alignment

    def _make_type(self) -> Type:
        module, count = self.type.module, (self.size or 0) // self.alignment
        unit = self.type if self.alignment < _WORD_SIZE else module.int_type()
        if self.alignment > _WORD_SIZE:
            unit = module.vector_type(unit, self.alignment // _WORD_SIZE)
        return unit if count == 1 else module.array_type(unit, count, stride=self.alignment)


def is_dense_filler(shape: Shape) -> bool:
    """Say whether it is padding in the form of an array of scalars."""
    is_array = isinstance(shape, Filler) and shape.size != shape.alignment
    return is_array and shape.alignment < UNIFORM_ALIGNMENT


def fillers(owner: Layout, start: int, end: int, by_vectors: bool) -> list[Field]:
    """Return padding for a gap in `owner`. A uniform buffer's arrays must be `by_vectors`."""
    # The module may have no capability for any narrow type but its own.
    scalar = min(scalars_in(owner), key=lambda one: one.size or _WORD_SIZE)
    unit = min(scalar.size or _WORD_SIZE, _WORD_SIZE)
    if not by_vectors:
        count = (end - start) // unit
        return [Field(start, Filler(scalar, unit, count))] if count > 0 else []

    def singles(low: int, high: int) -> list[Field]:
        return [Field(offset, Filler(scalar, unit, 1)) for offset in range(low, high, unit)]

    low = round_up(start, UNIFORM_ALIGNMENT)
    count = (end - low) // UNIFORM_ALIGNMENT
    if count <= 0:
        return singles(start, end)
    middle = Field(low, Filler(scalar, UNIFORM_ALIGNMENT, count))
    return [*singles(start, low), middle, *singles(low + count * UNIFORM_ALIGNMENT, end)]
