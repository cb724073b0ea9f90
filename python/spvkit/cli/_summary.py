"""What `translate` tells people: progress, the first failures, and all failures by cause."""

from __future__ import annotations

import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from spvkit.batch._flow import Finished
from spvkit.cli._console import is_terminal, show_errors
from spvkit.errors import Diagnostic, _printable
from spvkit.passes._base import counted

if TYPE_CHECKING:
    from spvkit._verifying import Verification

_SHOWN_FAILURES = 5
_SHOWN_CAUSES = 30
_SHOWN_CHARACTERS = 300
# A run that is over before this needs no bar, nor the time that importing rich takes.
_QUIET_SECONDS = 0.25
_FEW_FILES = 20


class Summary:
    def __init__(self, is_verifying: bool) -> None:
        self._is_verifying = is_verifying
        self._started = time.perf_counter()
        self._statuses: Counter[str] = Counter()
        self._verdicts: Counter[str] = Counter()
        self._resumed = 0
        self._failures = _Causes("failures by cause", "Failed")
        self._unverified = _Causes("not verified, by reason", "Not verified")
        self._first_failures: list[Sequence[Diagnostic]] = []

    @property
    def has_failures(self) -> bool:
        return bool(self._first_failures)

    def add(self, finished: Finished) -> None:
        self._statuses[finished.outcome.status] += 1
        self._resumed += finished.resumed
        if self._is_verifying and (verdict := finished.result().verification) is not None:
            self._add_verdict(finished.input, verdict)
        if finished.outcome.status == "failed":
            self._add_failure(finished.result().diagnostics)

    def _add_verdict(self, path: str, verdict: Verification) -> None:
        self._verdicts[verdict.status] += 1
        if verdict.status == "not-verified":
            self._unverified.add(verdict.code, path, verdict.message)

    def _add_failure(self, diagnostics: Sequence[Diagnostic]) -> None:
        first = diagnostics[0]
        # A full disk and a missing permission share a code, but not a remedy.
        is_system = first.code in ("cannot-read", "cannot-write")
        cause = f"{first.code} ({first.message.partition(': ')[2]})" if is_system else first.code
        self._failures.add(cause, first.file, first.message)
        if len(self._first_failures) < _SHOWN_FAILURES:
            self._first_failures.append(diagnostics)

    @contextmanager
    def progress(self, total: int, is_output_free: bool) -> Iterator[None]:
        """Show a bar on a terminal, unless the report is going there too."""
        if not is_terminal(sys.stderr) or (not is_output_free and is_terminal(sys.stdout)):
            yield
            return
        from spvkit.cli._progress import progress_bar

        delay = _QUIET_SECONDS if total < _FEW_FILES else 0
        with progress_bar(total, self._statuses, delay):
            yield

    def show(self) -> None:
        for diagnostics in self._first_failures:
            show_errors(diagnostics)
        self._failures.show()
        if self._statuses["failed"] > _SHOWN_FAILURES:
            _say("a --report has every failure in full")
        if self._is_verifying:
            self._unverified.show()
            _say(_tally(self._verdicts, "verified", "different", "not-verified"))
        files = counted(self._statuses.total(), "file")
        seconds = time.perf_counter() - self._started
        tally = _tally(self._statuses, "changed", "unchanged", "failed")
        resumed = f" ({self._resumed} skipped as up to date)" if self._resumed else ""
        _say(f"{files} in {seconds:.2f} s: {tally}{resumed}")


class _Causes:
    """A count and an example for each cause."""

    def __init__(self, title: str, heading: str) -> None:
        self._title, self._heading = title, heading
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def add(self, cause: str, path: str | None, message: str) -> None:
        self._counts[cause] += 1
        first_line = message.partition("\n")[0][:_SHOWN_CHARACTERS]
        self._examples.setdefault(cause, f"{path}: {first_line}")

    def show(self) -> None:
        commonest = self._counts.most_common(_SHOWN_CAUSES)
        if not (rows := [(count, cause, self._examples[cause]) for cause, count in commonest]):
            return
        if is_terminal(sys.stderr):
            from spvkit.cli._table import table

            _say(table((self._heading, "Cause", "Example"), rows, sys.stderr))
        else:
            _say(f"{self._title}:")
            for count, cause, example in rows:
                _say(_printable(f"{count:>7}  {cause}, such as {example}"))
        if others := len(self._counts) - len(rows):
            _say(f"... and {counted(others, 'other cause')}")


def _tally(counts: Counter[str], *statuses: str) -> str:
    return ", ".join(f"{counts[status]} {status.replace('-', ' ')}" for status in statuses)


def _say(text: str) -> None:
    click.echo(text, err=True)
