"""Where a type's decorations put each of its parts in memory."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from spvkit.errors import CheckError

if TYPE_CHECKING:
    from spvkit.ir import Type
    from spvkit.ir._results import Decorations

_ADDRESS_SIZE = 8
_ARRAYS = ("Array", "RuntimeArray")


@dataclass(frozen=True, slots=True, eq=False, repr=False, kw_only=True)
class Layout:
    """A type in memory, as it was when asked for. What the module leaves open is `None`."""

    type: Type
    name: str | None = None
    """A member's name."""
    offset: int | None = None
    """A member's distance in bytes from the start of its struct."""
    size: int | None = None
    """Whole strides for an array or matrix, and up to the end of its last member for a struct."""
    stride: int | None = None
    """The bytes from one element, column or component to the next, whatever the majorness."""
    matrix_stride: int | None = None
    """The MatrixStride of a matrix, or of those in an array."""
    row_major: bool = False
    element: Layout | None = None
    """Of an array's elements, a matrix's columns or a vector's components."""
    members: tuple[Layout, ...] = ()

    @property
    def parts(self) -> tuple[Layout, ...]:
        """Its element, or its members."""
        return (self.element,) if self.element else self.members

    @property
    def count(self) -> int | None:
        """The number of its elements or members, if that is fixed."""
        return self.type.length if self.element else len(self.members)

    def part(self, index: int) -> Layout:
        """Return a member, or for any index the element."""
        return self.element or self.members[index]

    def distance_to(self, index: int) -> int:
        """Return the bytes from its start to a part's, or 0 if the module leaves that open."""
        return (self.members[index].offset or 0) if self.members else index * (self.stride or 0)

    def __repr__(self) -> str:
        keys = ("name", "offset", "size", "stride", "matrix_stride")
        known = [f"{key}={value!r}" for key in keys if (value := getattr(self, key)) is not None]
        return f"<Layout {' '.join([self.type.kind, *known, *['row_major'] * self.row_major])}>"


class _Placed(NamedTuple):
    """A type, with what the member that holds it says about its matrices."""

    type: Type
    matrix_stride: int | None = None
    row_major: bool = False


def layout_of(type: Type) -> Layout:
    done: dict[_Placed, Layout] = {}
    begun: dict[_Placed, list[_Placed]] = {}
    waiting = [(_Placed(type), False)]
    while waiting:
        placed, is_ready = waiting.pop()
        if is_ready:
            done[placed] = _combine(placed, [done[part] for part in begun[placed]])
        elif placed not in begun:
            begun[placed] = _parts(placed)
            waiting += [(placed, True), *[(part, False) for part in begun[placed]]]
        elif placed not in done:
            raise CheckError(placed.type.diagnostic("undefined-id", "this type contains itself"))
    return done[_Placed(type)]


def _number(decorations: Decorations, name: str) -> int | None:
    return int(decorations[name][0]) if name in decorations else None


def _parts(placed: _Placed) -> list[_Placed]:
    type, kind = placed.type, placed.type.kind
    if kind == "Struct":
        return [
            _Placed(member, _number(decorations, "MatrixStride"), "RowMajor" in decorations)
            for member, decorations in zip(type.members, type.member_decorations, strict=True)
        ]
    if kind in _ARRAYS:
        return [placed._replace(type=type.part(0))]
    return [_Placed(type.part(0))] if kind in ("Vector", "Matrix") else []


def _times(count: int | None, stride: int | None) -> int | None:
    return None if count is None or stride is None else count * stride


def _combine(placed: _Placed, parts: list[Layout]) -> Layout:
    type, kind = placed.type, placed.type.kind
    if kind == "Struct":
        return _struct(type, parts)
    if kind == "Matrix":
        return _matrix(placed, parts[0])
    if parts:
        [element] = parts
        stride = element.size if kind == "Vector" else _number(type.decorations, "ArrayStride")
        return Layout(
            type=type,
            size=_times(type.length, stride),
            stride=stride,
            matrix_stride=element.matrix_stride,
            row_major=element.row_major,
            element=element,
        )
    if type.storage_class == "PhysicalStorageBuffer":
        return Layout(type=type, size=_ADDRESS_SIZE)
    return Layout(type=type, size=(type.width or 0) // 8 or None)


def _struct(type: Type, parts: list[Layout]) -> Layout:
    members = tuple(
        replace(part, name=name, offset=_number(decorations, "Offset"))
        for part, name, decorations in zip(
            parts, type.member_names, type.member_decorations, strict=True
        )
    )
    ends = [
        one.offset + one.size for one in members if one.offset is not None and one.size is not None
    ]
    size = max(ends, default=0) if len(ends) == len(members) else None
    return Layout(type=type, size=size, members=members)


def _matrix(placed: _Placed, column: Layout) -> Layout:
    type, stride, row_major = placed
    count, between_columns = type.length, stride
    if row_major:
        count, between_columns = column.type.length, column.stride
        column = replace(column, stride=stride, size=_times(count, stride))
    return Layout(
        type=type,
        size=_times(count, stride),
        stride=between_columns,
        matrix_stride=stride,
        row_major=row_major,
        element=column,
    )
