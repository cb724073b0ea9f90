"""Runs groups of tasks in this machine's worker processes."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Sequence
from functools import partial
from queue import SimpleQueue
from typing import Protocol, TypeAlias

import cloudpickle  # type: ignore[import-untyped]

from spvkit._processes.limits import threads_that_fit, try_start, workers_that_fit
from spvkit._processes.worker import Lost, Worker, can_fork
from spvkit.batch._tasks import Outcome, Settings, Task, failure
from spvkit.batch._worker import translate_all, translate_and_write
from spvkit.errors import Diagnostic, Error, _usage_error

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
    # cloudpickle sends the code of a class that a worker could not import, such as a notebook's.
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
    """A thread drives each worker, and the workers write the outputs themselves.

    `width` is less than was asked for where the system's limits allow no more.
    """

    def __init__(
        self, settings: bytes, width: int, timeout: float | None, journal: str | None
    ) -> None:
        self._timeout, self._journal = timeout, journal
        self._queue: SimpleQueue[tuple[list[Task], _Reply] | None] = SimpleQueue()
        self._is_closed = False
        self._lock = threading.Lock()
        self._workers: list[Worker] = []
        self._threads: list[threading.Thread] = []
        # See `_start_threads` for why each takes two, and the pool one more.
        drivers = (threads_that_fit() - 1) // 2
        try:
            self._start_workers(settings, max(1, min(width, drivers, workers_that_fit())))
            if drivers > 0:
                self._start_threads()
        except BaseException:
            self.close()
            raise
        self.width = len(self._workers)

    def _start_workers(self, settings: bytes, width: int) -> None:
        fork = can_fork()
        try:
            for _ in range(width):
                worker = Worker(settings, fork=fork)
                worker.start()
                self._workers.append(worker)
        except Error:
            if not self._workers:
                raise

    def _start_threads(self) -> None:
        """Give up workers until each that is left has a thread, or only one is left.

        Meanwhile idle threads hold places under any limit on processes: one for each worker to
        run a program such as the validator, and one for the progress bar.
        """
        is_done = threading.Event()
        idle: list[threading.Thread] = []
        try:
            while (count := len(self._threads)) < len(self._workers):
                if len(idle) < count + 2:
                    threads, thread = idle, threading.Thread(target=is_done.wait, daemon=True)
                else:
                    drive = partial(self._drive, self._workers[count])
                    threads, thread = self._threads, threading.Thread(target=drive, daemon=True)
                if try_start(thread):
                    threads.append(thread)
                elif len(self._workers) > 1:
                    self._workers.pop().close()
                else:
                    break
        finally:
            is_done.set()
            for thread in idle:
                thread.join()

    def submit(self, tasks: list[Task]) -> Pending:
        if not self._threads:
            return partial(self._run, self._workers[0], tasks)
        reply: _Reply = SimpleQueue()
        self._queue.put((tasks, reply))
        return partial(_take, reply)

    def _run(self, worker: Worker, tasks: list[Task]) -> list[Outcome]:
        return run_group(worker, self._timeout, translate_and_write, tasks, self._journal)

    def _drive(self, worker: Worker) -> None:
        while (item := self._queue.get()) and not self._is_closed:
            tasks, reply = item
            try:
                reply.put(self._run(worker, tasks))
            except BaseException as error:
                if self._retires(error):
                    self._queue.put(item)
                    break
                reply.put(error)
        worker.close()

    def _retires(self, error: BaseException) -> bool:
        """A worker that cannot be started again leaves its work to the others, if any are left."""
        if not (isinstance(error, Error) and error.diagnostics[0].code == "worker-start"):
            return False
        with self._lock:
            if self.width == 1:
                return False
            self.width -= 1
            return True

    def close(self) -> None:
        # At exit the threads no longer run, and the workers end with this process.
        if sys.is_finalizing():
            return
        self._is_closed = True
        for worker in self._workers:
            worker.stop()
            self._queue.put(None)
        for worker, thread in zip(self._workers, self._threads, strict=False):
            thread.join(_GRACE_SECONDS)
            worker.kill()
            thread.join(_GRACE_SECONDS)
        for worker in self._workers[len(self._threads) :]:
            worker.close()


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
