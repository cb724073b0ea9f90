"""What `translate` tells people: progress, the first failures, and all failures by cause."""

from __future__ import annotations

import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO

import click

from spvkit.batch._flow import Finished
from spvkit.batch._results import Result
from spvkit.cli._console import show_errors
from spvkit.errors import Diagnostic, _printable
from spvkit.passes._base import counted

_SHOWN_FAILURES = 5
_SHOWN_CAUSES = 30
_SHOWN_CHARACTERS = 300
# A run that is over before this needs no bar, nor the time that importing rich takes.
_QUIET_SECONDS = 0.25
_FEW_FILES = 20


class Summary:
    def __init__(self, is_verifying: bool) -> None:
        self._verdicts = _Verdicts() if is_verifying else None
        self._started = time.perf_counter()
        self._statuses: Counter[str] = Counter()
        self._resumed = 0
        self._causes: Counter[str] = Counter()
        self._examples: dict[str, str] = {}
        self._first_failures: list[Sequence[Diagnostic]] = []

    @property
    def has_failures(self) -> bool:
        return bool(self._causes)

    def add(self, finished: Finished) -> None:
        self._statuses[finished.outcome.status] += 1
        self._resumed += finished.resumed
        if self._verdicts:
            self._verdicts.add(finished.result())
        if finished.outcome.status == "failed":
            self._add_failure(finished.result().diagnostics)

    def _add_failure(self, diagnostics: Sequence[Diagnostic]) -> None:
        first = diagnostics[0]
        # A full disk and a missing permission share a code, but not a remedy.
        is_system = first.code in ("cannot-read", "cannot-write")
        cause = f"{first.code} ({first.message.partition(': ')[2]})" if is_system else first.code
        self._causes[cause] += 1
        if cause not in self._examples:
            message = first.message.partition("\n")[0][:_SHOWN_CHARACTERS]
            self._examples[cause] = _printable(f"{first.file}: {message}")
        if len(self._first_failures) < _SHOWN_FAILURES:
            self._first_failures.append(diagnostics)

    @contextmanager
    def progress(self, total: int, is_output_free: bool) -> Iterator[None]:
        """Show a bar on a terminal, unless the report is going there too."""
        if not _is_terminal(sys.stderr) or (not is_output_free and _is_terminal(sys.stdout)):
            yield
            return
        from spvkit.cli._progress import progress_bar

        delay = _QUIET_SECONDS if total < _FEW_FILES else 0
        with progress_bar(total, self._statuses, delay):
            yield

    def show(self) -> None:
        for diagnostics in self._first_failures:
            show_errors(diagnostics)
        if self._causes:
            self._show_causes()
        if self._verdicts:
            self._verdicts.show()
        statuses = self._statuses
        tally = ", ".join(f"{statuses[one]} {one}" for one in ("changed", "unchanged", "failed"))
        resumed = f" ({self._resumed} skipped as up to date)" if self._resumed else ""
        seconds = time.perf_counter() - self._started
        files = counted(statuses.total(), "file")
        click.echo(f"{files} in {seconds:.2f} s: {tally}{resumed}", err=True)

    def _show_causes(self) -> None:
        rows = [
            (str(count), _printable(cause), self._examples[cause])
            for cause, count in self._causes.most_common(_SHOWN_CAUSES)
        ]
        if _is_terminal(sys.stderr):
            from spvkit.cli._progress import show_table

            show_table(("Failed", "Cause", "Example"), rows)
        else:
            click.echo("failures by cause:", err=True)
            for count, cause, example in rows:
                click.echo(f"{count:>7}  {cause}, such as {example}", err=True)
        if len(self._causes) > len(rows):
            click.echo(f"... and {counted(len(self._causes) - len(rows), 'other cause')}", err=True)
        if self._causes.total() > _SHOWN_FAILURES:
            click.echo("a --report has every failure in full", err=True)


class _Verdicts:
    """What `--verify` found, and why it could not judge the rest."""

    def __init__(self) -> None:
        self._statuses: Counter[str] = Counter()
        self._reasons: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def add(self, result: Result) -> None:
        if (found := result.verification) is None:
            return
        self._statuses[found.status] += 1
        if found.status == "not-verified":
            self._reasons[found.code] += 1
            example = f"{result.input}: {found.message[:_SHOWN_CHARACTERS]}"
            self._examples.setdefault(found.code, _printable(example))

    def show(self) -> None:
        if self._reasons:
            click.echo("not verified, by reason:", err=True)
        for code, count in self._reasons.most_common():
            click.echo(f"{count:>7}  {code}, such as {self._examples[code]}", err=True)
        statuses = ("verified", "different", "not-verified")
        tally = ", ".join(f"{self._statuses[one]} {one.replace('-', ' ')}" for one in statuses)
        click.echo(tally, err=True)


def _is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()
