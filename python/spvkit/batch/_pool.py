"""Runs groups of tasks in this machine's worker processes."""

from __future__ import annotations

import pickle
import sys
import threading
from collections.abc import Callable, Sequence
from functools import partial
from queue import SimpleQueue
from typing import Protocol, TypeAlias

from spvkit._processes.worker import Lost, Worker, can_fork
from spvkit.batch._tasks import Outcome, Settings, Task, failure
from spvkit.batch._worker import translate_all, translate_and_write
from spvkit.errors import Diagnostic, _usage_error

Pending: TypeAlias = Callable[[], list[Outcome]]
"""Waits for a group's outcomes."""
_Reply: TypeAlias = "SimpleQueue[list[Outcome] | BaseException]"

# A group that takes longer is split, so that a hang costs little more than one time limit.
_GROUP_SECONDS = 2.0
_GRACE_SECONDS = 1.0


class Pool(Protocol):
    width: int
    """How many groups it works on at once."""

    def submit(self, tasks: list[Task]) -> Pending: ...

    def close(self) -> None: ...


def pickled(settings: Settings) -> bytes:
    if not settings.passes:
        return pickle.dumps(settings)
    # It sends the code of a class that a worker could not import, such as a notebook's.
    import cloudpickle  # type: ignore[import-untyped]

    try:
        return bytes(cloudpickle.dumps(settings))
    except Exception as error:
        hint = "keep locks and open files out of it, or use one job and no time limit"
        raise _usage_error(f"a pass cannot be sent to a worker process: {error}", hint) from error


def run_group(
    worker: Worker,
    timeout: float | None,
    function: Callable[..., list[Outcome]],
    tasks: Sequence[Task],
    *arguments: object,
) -> list[Outcome]:
    """If the worker is lost, any task may be the cause, so they go again one at a time."""
    is_alone = len(tasks) == 1
    limit = timeout if is_alone or timeout is None else min(timeout, _GROUP_SECONDS)
    try:
        return worker.call(limit, function, tasks, *arguments)
    except Lost as lost:
        if is_alone:
            return [failure(cause_of(lost))]
    return [run_group(worker, timeout, function, [task], *arguments)[0] for task in tasks]


def cause_of(lost: Lost) -> Diagnostic:
    if lost.is_overdue:
        return Diagnostic(code="timeout", message=f"it {lost}", hint="raise --timeout")
    return Diagnostic(code="worker-died", message=f"the process that was translating it {lost}")


class LocalPool:
    """A thread drives each worker, and the workers write the outputs themselves."""

    def __init__(
        self, settings: bytes, width: int, timeout: float | None, journal: str | None
    ) -> None:
        self.width, self._timeout, self._journal = width, timeout, journal
        self._queue: SimpleQueue[tuple[list[Task], _Reply] | None] = SimpleQueue()
        self._is_closed = False
        fork = can_fork()
        self._workers = [Worker(settings, fork=fork) for _ in range(width)]
        self._threads = [
            threading.Thread(target=self._drive, args=(worker,), daemon=True)
            for worker in self._workers
        ]
        for thread in self._threads:
            thread.start()

    def submit(self, tasks: list[Task]) -> Pending:
        reply: _Reply = SimpleQueue()
        self._queue.put((tasks, reply))
        return partial(_take, reply)

    def _drive(self, worker: Worker) -> None:
        while (item := self._queue.get()) and not self._is_closed:
            tasks, reply = item
            try:
                reply.put(
                    run_group(worker, self._timeout, translate_and_write, tasks, self._journal)
                )
            except BaseException as error:
                reply.put(error)
        worker.close()

    def close(self) -> None:
        # At exit the threads no longer run, and the workers end with this process.
        if sys.is_finalizing():
            return
        self._is_closed = True
        for worker in self._workers:
            worker.stop()
            self._queue.put(None)
        for worker, thread in zip(self._workers, self._threads, strict=True):
            thread.join(_GRACE_SECONDS)
            worker.kill()
            thread.join(_GRACE_SECONDS)


def _take(reply: _Reply) -> list[Outcome]:
    if isinstance(value := reply.get(), BaseException):
        raise value
    return value


class InProcess:
    """For a pass that cannot leave this process."""

    width = 1

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def submit(self, tasks: list[Task]) -> Pending:
        return partial(translate_all, self._settings, tasks)

    def close(self) -> None:
        """It holds nothing."""
