"""Where the parts of a type are in memory."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from spvkit import _native, ir

if TYPE_CHECKING:
    from spvkit.ir import Type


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
    extent: int | None = None
    """Where its last value ends, which can be short of its size."""
    alignment: int = 1
    """By its rule. Decorations state none, so for them it is that of std430 and WGSL."""
    array_stride: int | None = None
    """The stride that the same rule gives to an array of it."""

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


def layout_of(type: Type, rule: str | None) -> Layout:
    done: list[Layout] = []
    for fields in _native.layouts(type._handle, type._slot, rule):
        whole = ir.Type(type._module, fields.pop("slot"))
        element, places = fields.pop("element"), fields.pop("members")
        members = tuple(
            replace(done[at], name=name, offset=offset)
            for (offset, at), name in zip(places, whole.member_names if places else (), strict=True)
        )
        element = None if element is None else done[element]
        done.append(Layout(type=whole, element=element, members=members, **fields))
    return done[-1]
