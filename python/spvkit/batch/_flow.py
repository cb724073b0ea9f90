"""Takes jobs through a pool, in order, with a bounded number in flight.

The parent reads and hashes each input, and so knows which need no worker.
"""

from __future__ import annotations

import os
import sqlite3
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from spvkit import _files
from spvkit.batch import _inputs, _journal
from spvkit.batch._journal import DIGEST_SIZE, Journal
from spvkit.batch._plan import Job
from spvkit.batch._pool import Pending, Pool
from spvkit.batch._recipes import Recipes
from spvkit.batch._results import Result
from spvkit.batch._scratch import packed, unpacked
from spvkit.batch._worker import Outcome, Status, Task, failure, record, written
from spvkit.errors import FileError

if TYPE_CHECKING:
    from spvkit.batch._pipelines import FileOptions

# A small file takes less time than a message to a worker, so they travel in groups.
_GROUP_FILES = 128
_GROUP_BYTES = 1 << 18
_GROUPS_PER_WORKER = 4


class Finished(NamedTuple):
    """A `Result` that has not been unpacked."""

    input: str
    output: str | None
    outcome: Outcome
    resumed: bool

    def result(self) -> Result:
        return self.outcome.result(self.input, self.output, self.resumed)


@dataclass
class _Group:
    steps: list[tuple[Job, Task | Outcome]] = field(default_factory=list)
    """An outcome is that of an input that was resumed, or could not be read."""
    sent: list[Task] = field(default_factory=list)
    """The tasks whose recipes are new."""
    size: int = 0
    pending: Pending = list


@dataclass
class Flow:
    database: sqlite3.Connection
    pool: Pool
    width: int
    recipes: Recipes
    options: FileOptions | None
    journal: Journal | None
    resume: bool
    timeout: float | None
    is_tidy: bool = field(default=False, init=False)
    """Whether it ran to its end, and no worker can have been killed while it wrote."""
    _has_failures: bool = field(default=False, init=False)
    _in_flight: set[bytes] = field(default_factory=set, init=False)

    def __post_init__(self) -> None:
        self.database.execute(
            "CREATE TABLE done (recipe PRIMARY KEY, status, details, digest, data, output)"
        )

    def run(self, jobs: Iterable[Job], total: int | None) -> Generator[Finished]:
        window: deque[_Group] = deque()
        for group in self._groups(jobs, total):
            if group.sent:
                group.pending = self.pool.submit(group.sent)
            window.append(group)
            if len(window) >= self.width * _GROUPS_PER_WORKER:
                yield from self._finish(window.popleft())
        while window:
            yield from self._finish(window.popleft())
        self.is_tidy = not self._has_failures

    def _groups(self, jobs: Iterable[Job], total: int | None) -> Iterator[_Group]:
        """Groups are small at the start, for early results, and at the end, to share the rest."""
        group, limit = _Group(), 1
        for taken, job in enumerate(jobs, 1):
            self._add(group, job)
            if len(group.steps) >= limit or group.size >= _GROUP_BYTES:
                yield group
                margin = taken if total is None else min(taken, total - taken)
                group = _Group()
                limit = min(_GROUP_FILES, margin // (self.width * _GROUPS_PER_WORKER))
        yield group

    def _add(self, group: _Group, job: Job) -> None:
        try:
            data = _inputs.read(job.input, self.timeout) if job.data is None else job.data
        except FileError as error:
            group.steps.append((job, failure(*error.diagnostics)))
            return
        options = self.options.for_input(job.input, job.data is None) if self.options else None
        task = Task(data, options, self.recipes.of(data, options), job.output, job.overwrites)
        group.size += len(data)
        resumed = self._resumed(task) if self.resume else None
        group.steps.append((job, resumed or task))
        if not (resumed or task.recipe in self._in_flight or self._is_done(task.recipe)):
            self._in_flight.add(task.recipe)
            group.sent.append(task)

    def _is_done(self, recipe: bytes) -> bool:
        query = "SELECT 1 FROM done WHERE recipe = ?"
        return self.database.execute(query, (recipe,)).fetchone() is not None

    def _resumed(self, task: Task) -> Outcome | None:
        if not (self.journal and task.output and (found := self.journal.find(task.output))):
            return None
        if task.overwrites:
            is_current = task.recipe == found.recipe[:DIGEST_SIZE] + found.digest
        else:
            is_current = task.recipe == found.recipe and bool(_intact(task.output, found.digest))
        status: Status = "changed" if found.is_changed else "unchanged"
        return Outcome(status, found.details, found.digest) if is_current else None

    def _finish(self, group: _Group) -> Iterator[Finished]:
        outcomes: dict[bytes, Outcome] = {}
        rows = []
        for task, outcome in zip(group.sent, group.pending(), strict=True):
            outcomes[task.recipe] = outcome
            rows.append((task.recipe, *outcome, task.output and packed(task.output)))
        self.database.executemany("INSERT INTO done VALUES (?, ?, ?, ?, ?, ?)", rows)
        self._in_flight.difference_update(outcomes)
        for job, step in group.steps:
            if isinstance(step, Task):
                is_first = step.recipe in outcomes
                outcome = outcomes.pop(step.recipe) if is_first else self._repeated(step)
                if outcome.data is not None and step.output is not None:
                    outcome = self._write(step, outcome)
            else:
                outcome = step
            if outcome.status == "failed":
                self._has_failures = True
                yield Finished(job.input, None, _without_stale_output(job, outcome), False)
            else:
                yield Finished(job.input, job.output, outcome, outcome is step)

    def _repeated(self, task: Task) -> Outcome:
        """Return the outcome of an earlier task with this recipe, with the content to write."""
        query = "SELECT status, details, digest, data, output FROM done WHERE recipe = ?"
        *fields, output = self.database.execute(query, (task.recipe,)).fetchone()
        outcome = Outcome(*fields)
        if outcome.status == "failed" or outcome.data is not None:
            return outcome
        if data := _intact(unpacked(output), outcome.digest):
            return outcome._replace(data=data)
        # Whoever takes the results may have moved that output already.
        return self.pool.submit([task])()[0]

    def _write(self, task: Task, outcome: Outcome) -> Outcome:
        _journal.append(self.journal.path if self.journal else None, [record(task, outcome)])
        try:
            return written(task, outcome)
        except FileError as error:
            return failure(*error.diagnostics)


def _intact(path: str, digest: bytes) -> bytes | None:
    with suppress(FileError):
        if os.path.isfile(path) and _journal.digest(data := _inputs.read(path)) == digest:
            return data
    return None


def _without_stale_output(job: Job, outcome: Outcome) -> Outcome:
    """An earlier run's output would pass for this one's."""
    if job.output is None or job.overwrites or not os.path.isfile(job.output):
        return outcome
    try:
        os.unlink(job.output)
    except OSError as error:
        stale = _files.file_error("remove", job.output, error)
        return failure(*outcome.result(job.input, None).diagnostics, *stale.diagnostics)
    return outcome
