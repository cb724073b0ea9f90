"""The scalars in a buffer: how to fill them, and how to name the first that differs."""

from __future__ import annotations

import math
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from spvkit._reflection import Resource
from spvkit._verifying.values import Values
from spvkit._verifying.verdict import not_verified
from spvkit.ir import Layout

_PADDING = b"\x5a"
_RUNTIME_BYTES = 1 << 18
_LARGEST_BYTES = 1 << 26
_MOST_SCALARS = 1 << 21
_MOST_MEMBERS = 1 << 15
_FLOATS = {16: "e", 32: "f", 64: "d"}
_ROUNDING = {"e": 2**-6, "f": 2**-10, "d": 2**-30}
_INTEGERS = {8: "b", 16: "h", 32: "i", 64: "q"}


class Leaf(NamedTuple):
    """A scalar member, once for each combination of the indices on the way to it."""

    path: tuple[str | None, ...]
    """The parts of its name, with `None` for each index."""
    offset: int
    axes: tuple[tuple[int, int], ...]
    """The count and the stride of each index."""
    format: str = ""
    """As `struct` has it."""

    @property
    def width(self) -> int:
        return struct.calcsize(f"<{self.format}")

    @property
    def is_float(self) -> bool:
        return self.format in _FLOATS.values()

    @property
    def end(self) -> int:
        return self.offset + sum((count - 1) * stride for count, stride in self.axes) + self.width

    def offsets(self) -> Iterator[int]:
        steps = ([index * stride for index in range(count)] for count, stride in self.axes)
        return map(sum, product([self.offset], *steps))

    def name(self, position: int) -> str:
        indices = []
        for count, _ in reversed(self.axes):
            position, index = divmod(position, count)
            indices.append(f"[{index}]")
        return "".join(indices.pop() if part is None else part for part in self.path)


class Mismatch(NamedTuple):
    offset: int
    member: str
    before: float
    after: float
    format: str = "B"

    def __str__(self) -> str:
        before, after = (_spelled(value, self.format) for value in (self.before, self.after))
        return f"{self.member} is {before} before and {after} after"

    @property
    def is_slight(self) -> bool:
        """Whether rounding could explain it. Cancellation leaves an error of its operands' size."""
        bound = _ROUNDING.get(self.format, 0)
        return bound > 0 and math.isclose(self.before, self.after, rel_tol=bound, abs_tol=bound)


def _spelled(value: float, format: str) -> str:
    """Give a narrow float no more digits than tell it from its neighbours."""
    for digits in range(1, 10) if format in "ef" else ():
        with suppress(OverflowError):
            if struct.pack(format, short := float(f"{value:.{digits}g}")) == struct.pack(
                format, value
            ):
                return str(short)
    return str(value)


@dataclass(frozen=True)
class Memory:
    """One buffer, as all the variables that are bound to it see it."""

    name: str
    leaves: tuple[Leaf, ...]
    size: int

    @classmethod
    def of(cls, aliases: Sequence[Resource], runtime_length: int) -> Memory:
        leaves, size = [], 4
        for resource in aliases:
            for leaf, end in _leaves(resource, runtime_length):
                leaves.append(leaf)
                size = max(size, end)
        scalars = sum(math.prod(count for count, _ in leaf.axes) for leaf in leaves)
        if size > _LARGEST_BYTES or scalars > _MOST_SCALARS:
            raise not_verified("too-large", f"{aliases[0].name} is too large to fill")
        return cls(aliases[0].name, tuple(leaves), size + -size % 4)

    def fill(self, values: Values) -> bytes:
        data = bytearray(_PADDING * self.size)
        # Where aliases overlap, integers win: a float's bits would make a wild index.
        for leaf in sorted(self.leaves, key=lambda leaf: not leaf.is_float):
            offsets, pack = list(leaf.offsets()), struct.Struct(f"<{leaf.format}").pack_into
            for offset, value in zip(offsets, values.draw(leaf.format, len(offsets)), strict=True):
                pack(data, offset, value)
        return bytes(data)

    def mismatches(self, before: bytes, after: bytes) -> list[Mismatch]:
        """Return what differs, by address. All NaNs are alike."""
        if before == after:
            return []
        found, rest = [], bytearray(after)
        for leaf in sorted(self.leaves, key=lambda leaf: not leaf.is_float):
            width, unpack = leaf.width, struct.Struct(f"<{leaf.format}").unpack_from
            for position, offset in enumerate(leaf.offsets()):
                if (old := before[offset : offset + width]) != rest[offset : offset + width]:
                    rest[offset : offset + width] = old
                    [left], [right] = unpack(before, offset), unpack(after, offset)
                    if not (math.isnan(left) and math.isnan(right)):
                        found.append(
                            Mismatch(offset, leaf.name(position), left, right, leaf.format)
                        )
        if before != rest:
            offset = next(at for at, byte in enumerate(before) if byte != rest[at])
            name = f"{self.name} (padding at byte {offset})"
            found.append(Mismatch(offset, name, before[offset], after[offset]))
        return sorted(found)


def _leaves(resource: Resource, runtime_length: int) -> Iterator[tuple[Leaf, int]]:
    """Yield each scalar member, and the size that a buffer needs to hold it."""
    waiting = [(resource.type.layout, Leaf((resource.name,), 0, ()), 0)]
    for _ in range(_MOST_MEMBERS):
        if not waiting:
            return
        layout, leaf, end = waiting.pop()
        if layout.type.kind == "Struct":
            for index, member in reversed(list(enumerate(layout.members))):
                offset = leaf.offset + _stated(member.offset, resource)
                path = (*leaf.path, f".{member.name or index}")
                waiting.append((member, Leaf(path, offset, leaf.axes), end))
        elif layout.element:
            stride = _stated(layout.stride or None, resource)
            if layout.type.kind == "RuntimeArray":
                count = max(4, min(runtime_length, _RUNTIME_BYTES // stride))
                end = leaf.offset + count * stride
            else:
                count = _stated(layout.type.length, resource)
            inner = Leaf((*leaf.path, None), leaf.offset, (*leaf.axes, (count, stride)))
            waiting.append((layout.element, inner, end))
        else:
            leaf = leaf._replace(format=_format(layout, resource))
            yield leaf, max(end, leaf.end)
    raise not_verified("too-large", f"{resource.name} has too many members to fill")


def _stated(number: int | None, resource: Resource) -> int:
    if number is None:
        message = f"{resource.name} lacks an offset, a stride or a length"
        raise not_verified("unsupported-resource", message)
    return number


def _format(layout: Layout, resource: Resource) -> str:
    type = layout.type
    if type.kind == "Int" and type.width in _INTEGERS:
        return _INTEGERS[type.width] if type.signed else _INTEGERS[type.width].upper()
    # A second operand names another encoding than IEEE's.
    if type.kind == "Float" and type.width in _FLOATS and len(type.instruction.operands) == 1:
        return _FLOATS[type.width]
    what = "a buffer address" if type.storage_class else f"a value of the type {type._label}"
    raise not_verified("unsupported-resource", f"{resource.name} holds {what}")
