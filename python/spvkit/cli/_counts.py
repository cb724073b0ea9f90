"""A section of `translate`'s summary: how many files have each cause, with an example."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from spvkit.cli._causes import Cause
from spvkit.cli._console import is_terminal
from spvkit.cli._table import table
from spvkit.errors import _printable
from spvkit.rewrite import counted

_SHOWN_ROWS = 50
_SHOWN_CHARACTERS = 300
# Details come from the input, so there may be as many as there are files.
_DETAILS_PER_CODE = 200


class Finding(NamedTuple):
    cause: Cause
    message: str
    rank: int = 0
    """The first of those with the highest rank is the example."""


class Counts:
    def __init__(self, title: str, headings: tuple[str, str]) -> None:
        self._title, self._headings = title, headings
        self._files: Counter[Cause] = Counter()
        self._details: Counter[str] = Counter()
        self._examples: dict[Cause, tuple[str, Finding]] = {}

    def add(self, path: str, findings: Iterable[Finding]) -> None:
        """Count a file once for each cause that it has."""
        seen: set[Cause] = set()
        for found, message, rank in findings:
            cause = self._row_for(found)
            if cause not in seen:
                seen.add(cause)
                self._files[cause] += 1
            if cause not in self._examples or rank > self._examples[cause][1].rank:
                first_line = message[:_SHOWN_CHARACTERS].partition("\n")[0]
                self._examples[cause] = path, Finding(cause, first_line, rank)

    def _row_for(self, cause: Cause) -> Cause:
        cause = cause._replace(detail=cause.detail[:_SHOWN_CHARACTERS])
        if cause not in self._files:
            if self._details[cause.code] == _DETAILS_PER_CODE:
                return Cause(cause.code, "others")
            self._details[cause.code] += 1
        return cause

    def lines(self) -> Iterator[str]:
        rows = [(count, *self._cells(one)) for one, count in self._files.most_common(_SHOWN_ROWS)]
        if not rows:
            return
        if is_terminal(sys.stderr):
            yield table((*self._headings, "Example"), rows, sys.stderr)
        else:
            yield f"{self._title}:"
            for count, cause, example in rows:
                yield _printable(f"{count:>7}  {cause}, such as {example}")
        if others := len(self._files) - len(rows):
            yield f"... and {counted(others, 'other')}"

    def _cells(self, cause: Cause) -> tuple[str, str]:
        path, example = self._examples[cause]
        if cause.code and (cause.is_named or self._details[cause.code] > 1):
            # The message would only say the detail again.
            return f"{cause.code} ({cause.detail})", path
        return cause.code or cause.detail, f"{path}: {example.message}"
