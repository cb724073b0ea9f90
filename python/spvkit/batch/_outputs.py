"""Writes, checks and removes the outputs of tasks."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress

from spvkit import _files
from spvkit._processes.child import uninterrupted
from spvkit.batch import _journal
from spvkit.batch._tasks import Outcome, Task
from spvkit.errors import Error, FileError


def write_each(
    tasks: Sequence[Task], outcomes: Sequence[Outcome], journal: str | None
) -> list[Outcome]:
    """In a worker. An output that cannot be written goes back, for the parent to try and report."""
    with uninterrupted():
        _journal.append(journal, map(_record, tasks, outcomes))
        return list(map(_written_if_possible, tasks, outcomes))


def write(task: Task, outcome: Outcome, journal: str | None) -> Outcome:
    _journal.append(journal, [_record(task, outcome)])
    return _written(task, outcome)


def _record(task: Task, outcome: Outcome) -> bytes:
    if task.output is None or outcome.status == "failed":
        return b""
    is_changed = outcome.status == "changed"
    return _journal.line(task.output, task.recipe, outcome.digest, is_changed, outcome.details)


def _written_if_possible(task: Task, outcome: Outcome) -> Outcome:
    try:
        return _written(task, outcome)
    except FileError:
        return outcome


def _written(task: Task, outcome: Outcome) -> Outcome:
    if task.output is None or outcome.data is None:
        return outcome
    if not (task.overwrites and outcome.data == task.data):
        _files.write(task.output, outcome.data)
    return Outcome(outcome.status, outcome.details, outcome.digest)


def intact(path: str, digest: bytes) -> bytes | None:
    """Return an output's content, if it is still what was written."""
    with suppress(Error):
        if os.path.isfile(path) and _journal.digest(data := _files.read(path)) == digest:
            return data
    return None


def remove(path: str) -> None:
    try:
        if os.path.isfile(path):
            os.unlink(path)
    except OSError as error:
        raise _files.file_error("remove", path, error) from error
