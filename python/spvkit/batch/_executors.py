"""Runs groups of tasks on the caller's executor, or on Dask. Bytes travel both ways."""

from __future__ import annotations

import os
import pickle
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, wait
from contextlib import contextmanager
from functools import partial
from importlib import import_module

from spvkit import _native
from spvkit._processes.worker import Worker
from spvkit.batch._pool import Pending, run_group
from spvkit.batch._tasks import Outcome, Task, failure
from spvkit.batch._worker import translate_all
from spvkit.errors import Diagnostic, Error, _usage_error

_IDLE_SECONDS = 2.0
_CONNECT_SECONDS = 10
_POLL_SECONDS = 0.5


class ExecutorPool:
    def __init__(
        self, executor: Executor, settings: bytes, width: int, timeout: float | None
    ) -> None:
        self.width, self._executor, self._run = width, executor, os.urandom(8)
        self._call = partial(translate_remotely, _native.VERSION, self._run, settings, timeout)
        self._futures: set[Future[bytes]] = set()

    def submit(self, tasks: list[Task], *, is_retry: bool = False) -> Pending:
        try:
            future = self._executor.submit(self._call, pickle.dumps(tasks))
        except Exception as error:
            raise _executor_error(repr(error)) from error
        self._futures.add(future)
        return partial(self._outcomes, future, tasks, is_retry)

    def _outcomes(self, future: Future[bytes], tasks: list[Task], is_retry: bool) -> list[Outcome]:
        self._await(future)
        self._futures.discard(future)
        try:
            return list(pickle.loads(future.result()))
        except Error:
            raise
        except (BrokenExecutor, CancelledError, ImportError) as error:
            raise _executor_error(repr(error)) from error
        except Exception as error:
            if is_retry:
                message = f"the executor lost it: {error!r}"
                return [failure(Diagnostic(code="worker-died", message=message))]
        return [self.submit([task], is_retry=True)()[0] for task in tasks]

    def _await(self, future: Future[bytes]) -> None:
        # When Dask's client gives up on its scheduler, it leaves its futures pending for ever.
        client = getattr(self._executor, "_client", None)
        while not future.done():
            if getattr(client, "status", None) in ("closing", "closed"):
                raise _executor_error("it lost its scheduler")
            wait([future], _POLL_SECONDS)

    def close(self) -> None:
        """The executor is the caller's, and stays open."""
        for future in self._futures:
            future.cancel()
        while worker := _take_idle(self._run):
            worker.close()


def _executor_error(cause: str) -> Error:
    return Error(Diagnostic(code="executor", message=f"the executor has failed: {cause}"))


# An executor cannot end a hung call and may not survive a crash, so its calls use workers too.
# Those wait here between the calls of a run, each with the timer that will close it.
_idle: dict[Worker, tuple[bytes, threading.Timer]] = {}

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def translate_remotely(
    version: str, run: bytes, settings: bytes, timeout: float | None, tasks: bytes
) -> bytes:
    if version != _native.VERSION:
        message = f"a worker has spvkit {_native.VERSION}, and this is {version}"
        raise _usage_error(message, "install one version everywhere")
    worker = _take_idle(run) or Worker(settings)
    try:
        return pickle.dumps(run_group(worker, timeout, translate_all, pickle.loads(tasks)))
    finally:
        timer = threading.Timer(_IDLE_SECONDS, _close_if_idle, [worker])
        timer.daemon = True
        _idle[worker] = run, timer
        timer.start()


def _close_if_idle(worker: Worker) -> None:
    if _idle.pop(worker, None):
        worker.close()


def _take_idle(run: bytes) -> Worker | None:
    for worker, (its_run, _) in _idle.copy().items():
        if its_run == run and (taken := _idle.pop(worker, None)):
            taken[1].cancel()
            return worker
    return None


@contextmanager
def dask_executor(address: str) -> Iterator[tuple[Executor, int]]:
    """Connect to a scheduler, and yield its executor and how many threads its workers have."""
    try:
        distributed = import_module("distributed")
    except ImportError as error:
        raise _usage_error("a scheduler needs Dask", "pip install 'spvkit[dask]'") from error
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise _usage_error(f"cannot reach the scheduler at {address}: {error}") from error
    with client:
        yield client.get_executor(pure=False), sum(client.nthreads().values())
