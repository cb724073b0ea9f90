"""Takes jobs through a pool, in order, with a bounded number in flight.

The parent reads and hashes each input, and so knows which need no worker.
"""

from __future__ import annotations

import sqlite3
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from spvkit import _files
from spvkit.batch._done import Done
from spvkit.batch._journal import DIGEST_SIZE, Journal
from spvkit.batch._outputs import intact, remove, write
from spvkit.batch._plan import Job
from spvkit.batch._pool import Pending, Pool
from spvkit.batch._recipes import Recipes
from spvkit.batch._results import Result
from spvkit.batch._tasks import Outcome, Task, failure, reused
from spvkit.errors import Error, FileError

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


class _Group:
    def __init__(self) -> None:
        self.steps: list[tuple[Job, Task | Outcome]] = []
        """An outcome is that of an input that was resumed, or could not be read."""
        self.size = 0
        self.sent: list[Task] = []
        """The tasks whose recipes are new."""
        self.pending: Pending = list


class Flow:
    def __init__(
        self,
        database: sqlite3.Connection,
        pool: Pool,
        recipes: Recipes,
        options: FileOptions | None,
        journal: Journal | None,
        timeout: float | None,
    ) -> None:
        self._done, self._pool, self._recipes = Done(database), pool, recipes
        self._options, self._journal, self._timeout = options, journal, timeout
        self.is_tidy = False
        """Whether it ran to its end, and no worker can have been killed while it wrote."""
        self._has_failures = False
        self._in_flight: set[bytes] = set()

    def run(self, jobs: Iterable[Job], total: int | None) -> Generator[Finished]:
        window: deque[_Group] = deque()
        for group in self._groups(jobs, total):
            self._send(group)
            window.append(group)
            if len(window) >= self._pool.width * _GROUPS_PER_WORKER:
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
                limit = min(_GROUP_FILES, margin // (self._pool.width * _GROUPS_PER_WORKER))
        yield group

    def _add(self, group: _Group, job: Job) -> None:
        try:
            data = _files.read(job.input, self._timeout) if job.data is None else job.data
        except Error as error:
            group.steps.append((job, failure(*error.diagnostics)))
            return
        options = self._options.for_input(job.input, job.data is None) if self._options else None
        task = Task(data, options, self._recipes.of(data, options), job.output, job.overwrites)
        group.size += len(data)
        group.steps.append((job, self._resumed(task) or task))

    def _resumed(self, task: Task) -> Outcome | None:
        if not (self._journal and task.output and (found := self._journal.find(task.output))):
            return None
        if task.overwrites:
            is_current = task.recipe == found.recipe[:DIGEST_SIZE] + found.digest
        else:
            is_current = task.recipe == found.recipe and bool(intact(task.output, found.digest))
        if not (is_current and (details := reused(found.details, task.overwrites))):
            return None
        return Outcome("changed" if found.is_changed else "unchanged", details, found.digest)

    def _send(self, group: _Group) -> None:
        """Submit the first task for each recipe that is neither done nor on its way."""
        tasks = [step for _, step in group.steps if isinstance(step, Task)]
        done = self._done.among(tasks)
        for task in tasks:
            if task.recipe not in done and task.recipe not in self._in_flight:
                self._in_flight.add(task.recipe)
                group.sent.append(task)
        if group.sent:
            group.pending = self._pool.submit(group.sent)

    def _finish(self, group: _Group) -> Iterator[Finished]:
        arrived = group.pending()
        self._done.add(group.sent, arrived)
        outcomes = {task.recipe: one for task, one in zip(group.sent, arrived, strict=True)}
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
        outcome, output = self._done.find(task.recipe)
        if outcome.status == "failed" or outcome.data is not None:
            return outcome
        if output and (data := intact(output, outcome.digest)):
            return outcome._replace(data=data)
        # Whoever takes the results may have moved that output already.
        return self._pool.submit([task])()[0]

    def _write(self, task: Task, outcome: Outcome) -> Outcome:
        try:
            return write(task, outcome, self._journal.path if self._journal else None)
        except FileError as error:
            return failure(*error.diagnostics)


def _without_stale_output(job: Job, outcome: Outcome) -> Outcome:
    """An earlier run's output would pass for this one's."""
    try:
        if job.output is not None and not job.overwrites:
            remove(job.output)
    except FileError as error:
        return failure(*outcome.result(job.input, None).diagnostics, *error.diagnostics)
    return outcome
