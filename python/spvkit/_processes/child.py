"""A worker process from the inside: it answers calls, and does not outlive its parent."""

from __future__ import annotations

import gc
import os
import pickle
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from spvkit.errors import Error

READY = "ready"


def serve_standard_streams(settings: bytes, lifeline: int) -> NoReturn:
    """Begin in a new interpreter. On Windows the lifeline is the parent's process id."""
    serve(settings, os.dup(0), os.dup(1), lifeline)


def serve(settings: bytes, requests: int, replies: int, lifeline: int) -> NoReturn:
    try:
        # A collection would copy each page of a forked parent that it walks.
        gc.freeze()
        _detach()
        _end_with_parent(lifeline)
        _answer(settings, requests, replies)
    finally:
        os._exit(1)


def _answer(pickled_settings: bytes, requests: int, replies: int) -> None:
    # They stay open until the exit, so that the parent never sees an end before there is a status.
    source, sink = os.fdopen(requests, "rb", closefd=False), os.fdopen(replies, "wb", closefd=False)

    def reply(value: object) -> None:
        sink.write(pickle.dumps(value))
        sink.flush()

    try:
        settings = pickle.loads(pickled_settings)
    except Exception as error:
        reply(f"{type(error).__name__}: {error}")
        return
    reply(READY)
    while source.peek(1):
        function, arguments = pickle.load(source)
        try:
            value = function(settings, *arguments)
        except Error as error:
            value = error
        with suppress(AttributeError, OSError, ValueError):
            sys.stdout.flush()
        reply(value)


def _detach() -> None:
    # What a pass prints must not end up among the replies, or in a report on standard output.
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if sys.platform != "win32":
        # In a group of its own, it can be ended together with the programs that it has started.
        with suppress(OSError):
            os.setsid()
    if sys.platform == "linux":
        # When memory runs out, the kernel is to pick a worker and not the parent.
        with suppress(OSError), open("/proc/self/oom_score_adj", "w") as file:
            file.write("1000")


def _end_with_parent(lifeline: int) -> None:
    if sys.platform == "linux":
        import fcntl

        # The kernel sends a fatal SIGIO when the other end closes, whoever holds the GIL.
        signal.signal(signal.SIGIO, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGIO])
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC | os.O_NONBLOCK)
        with suppress(BlockingIOError):
            os.read(lifeline, 1)
            os._exit(1)
    else:
        threading.Thread(target=_watch, args=(lifeline,), daemon=True).start()


_writing = threading.Lock()


def _watch(lifeline: int) -> None:
    if sys.platform == "win32":
        import _winapi

        parent = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, lifeline)
        _winapi.WaitForSingleObject(parent, _winapi.INFINITE)
    else:
        os.read(lifeline, 1)
    with _writing:
        os._exit(1)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Put off the end that the parent's death brings, so that no temporary file is left."""
    if sys.platform == "linux":
        before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGIO, signal.SIGTERM])
        try:
            yield
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)
    else:
        with _writing:
            yield
