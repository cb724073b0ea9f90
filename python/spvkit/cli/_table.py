"""Tables: wrapped to fit a terminal, and otherwise one row a line."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import TextIO

from spvkit.cli._console import is_terminal
from spvkit.errors import _printable

Row = Sequence[object]
"""It may be shorter than the headings. `None` is an empty cell."""


def table(headings: Sequence[str], rows: Iterable[Row], stream: TextIO) -> str:
    """Return the text to print on a stream."""
    body = [["" if cell is None else _printable(str(cell)) for cell in row] for row in rows]
    lines = _wrapped(headings, body, stream) if is_terminal(stream) else _aligned([headings, *body])
    return "\n".join(line.rstrip() for line in lines)


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Never wrap a row, so that the output can be searched line by line."""
    widths = [max(map(_width, column)) for column in zip_longest(*rows, fillvalue="")]
    return [
        "".join(
            cell + " " * (width - _width(cell) + 2)
            for cell, width in zip(row, widths, strict=False)
        )
        for row in rows
    ]


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _wrapped(headings: Sequence[str], rows: Iterable[Sequence[str]], stream: TextIO) -> list[str]:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    grid = Table(*(Column(title, overflow="fold") for title in headings), box=None, pad_edge=False)
    for row in rows:
        # As `Text`, a name is never read as markup.
        grid.add_row(*map(Text, row))
    console = Console(file=stream)
    with console.capture() as captured:
        console.print(grid)
    return captured.get().removesuffix("\n").split("\n")
