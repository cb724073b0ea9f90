"""Spreads jobs over processes, and yields their results in order."""

from __future__ import annotations

import pickle
import signal
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from itertools import repeat

from spvkit.batch._discovery import Job
from spvkit.batch._results import Result
from spvkit.batch._worker import Settings, failure, translate_all
from spvkit.errors import _usage_error

# A small file takes less time than a message to a worker, so they travel in groups.
_LARGEST_GROUP = 64
_GROUPS_PER_WORKER = 8


def require_picklable(settings: Settings) -> None:
    try:
        pickle.dumps(settings)
    except Exception as error:
        hint = "define its class at the top of a module, or use one job"
        raise _usage_error(f"a pass cannot be sent to a worker process: {error}", hint) from error


def run_in_processes(jobs: list[Job], settings: Settings, workers: int) -> Iterator[Result]:
    size = max(1, min(_LARGEST_GROUP, len(jobs) // (workers * _GROUPS_PER_WORKER)))
    done = 0
    while done < len(jobs):
        try:
            for result in _run(jobs[done:], settings, workers, size):
                done += 1
                yield result
        except BrokenExecutor:
            # Any running job may be the cause, so the first that was lost go one at a time.
            for job in jobs[done : done + size * workers]:
                done += 1
                yield _run_alone(job, settings)


def _run_alone(job: Job, settings: Settings) -> Result:
    try:
        [result] = _run([job], settings, 1, 1)
    except BrokenExecutor:
        return failure(job, "worker-died", "the process that was translating it died")
    return result


def _run(jobs: list[Job], settings: Settings, workers: int, size: int) -> Iterator[Result]:
    groups = (jobs[start : start + size] for start in range(0, len(jobs), size))
    pool = ProcessPoolExecutor(workers, initializer=_leave_interrupts_to_parent)
    try:
        for results in pool.map(translate_all, groups, repeat(settings)):
            yield from results
    finally:
        pool.shutdown(cancel_futures=True)


def _leave_interrupts_to_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
