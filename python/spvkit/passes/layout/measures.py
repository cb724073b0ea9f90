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


def within(layout: Layout) -> Iterator[Layout]:
    """Yield a layout and those inside it, once for each type."""
    seen, waiting = {layout.type}, [layout]
    while waiting:
        yield (current := waiting.pop())
        for part in current.parts:
            if part.type not in seen:
                seen.add(part.type)
                waiting.append(part)


def scalars_in(layout: Layout) -> list[Layout]:
    return [part for part in within(layout) if not part.parts]


def extent(layout: Layout) -> int | None:
    """Return where its last value ends, which can be short of its size."""
    if layout.size is None:
        return None
    end = 0
    while layout.parts:
        offsets = [member.offset or 0 for member in layout.members]
        last = offsets.index(max(offsets)) if offsets else (layout.type.length or 1) - 1
        end += layout.distance_to(last)
        layout = layout.part(last)
    return end + (layout.size or 0)


def vector_alignment(count: int, scalar_size: int) -> int:
    return (1 << (count - 1).bit_length()) * scalar_size


def natural_matrix_stride(matrix: Layout) -> int:
    """Return the alignment of the vectors that it is stored as: its rows, or its columns."""
    column = matrix.part(0)
    count = (matrix if matrix.row_major else column).count
    return vector_alignment(count or 1, sum(one.size or 1 for one in scalars_in(column)))
