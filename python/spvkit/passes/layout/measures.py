"""Sizes and alignments, by WGSL's rules."""

from __future__ import annotations

from collections.abc import Iterator

from spvkit.ir import Layout

WORD_SIZE = 4
UNIFORM_ALIGNMENT = 16
"""What arrays and structs are aligned to in a uniform buffer."""
ANY_ALIGNMENT = 256
"""More than any type needs."""


def round_up(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment


def alignment_at(offset: int | None) -> int:
    return min(offset & -offset, ANY_ALIGNMENT) if offset else ANY_ALIGNMENT


def parts_of(layout: Layout) -> tuple[Layout, ...]:
    return (layout.element,) if layout.element else layout.members


def part_at(layout: Layout, index: int) -> Layout:
    return layout.element or layout.members[index]


def distance_to(layout: Layout, index: int) -> int:
    if layout.members:
        return layout.members[index].offset or 0
    return index * (layout.stride or 0)


def count_of(layout: Layout) -> int | None:
    return layout.type.length if layout.element else len(layout.members)


def within(layout: Layout) -> Iterator[Layout]:
    """Yield a layout and those inside it, once for each type."""
    seen, waiting = {layout.type}, [layout]
    while waiting:
        yield (current := waiting.pop())
        for part in parts_of(current):
            if part.type not in seen:
                seen.add(part.type)
                waiting.append(part)


def scalars_in(layout: Layout) -> list[Layout]:
    return [part for part in within(layout) if not parts_of(part)]


def extent(layout: Layout) -> int | None:
    """Return where its last value ends, which can be short of its size."""
    if layout.size is None:
        return None
    end = 0
    while parts_of(layout):
        offsets = [member.offset or 0 for member in layout.members]
        last = offsets.index(max(offsets)) if offsets else (layout.type.length or 1) - 1
        end += distance_to(layout, last)
        layout = part_at(layout, last)
    return end + (layout.size or 0)


def vector_alignment(count: int, scalar_size: int) -> int:
    return (1 << (count - 1).bit_length()) * scalar_size


def natural_matrix_stride(matrix: Layout) -> int:
    """Return the alignment of the vectors that it is stored as: its rows, or its columns."""
    column = part_at(matrix, 0)
    count = count_of(matrix if matrix.row_major else column)
    return vector_alignment(count or 1, sum(one.size or 1 for one in scalars_in(column)))
