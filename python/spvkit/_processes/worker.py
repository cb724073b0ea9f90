"""A worker process from the outside: call it within a time limit, and replace it when it dies.

`multiprocessing` would run the caller's script again, and its pools cannot end one hung worker.
"""

from __future__ import annotations

import io
import math
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from subprocess import PIPE, Popen
from typing import IO, Any, TypeVar, cast

from spvkit._processes import child
from spvkit._processes.timed_pipe import TimedPipe
from spvkit.errors import Diagnostic, Error

_T = TypeVar("_T")

_BOOTSTRAP = """\
import pickle, sys
sys.path[:], settings, lifeline = pickle.load(sys.stdin.buffer)
from spvkit._processes.child import serve_standard_streams
serve_standard_streams(settings, lifeline)"""

# A lifeline closes only if no forked process holds a copy.
_lifelines: set[int] = set()


def _drop_lifelines() -> None:
    while _lifelines:
        os.close(_lifelines.pop())


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_drop_lifelines)


class Lost(Exception):
    """The process died or was ended during a call. The text completes a sentence about it."""

    def __init__(self, text: str, *, is_overdue: bool) -> None:
        super().__init__(text)
        self.is_overdue = is_overdue


def can_fork() -> bool:
    """Forking saves starting an interpreter, but is safe only with no other thread of any kind."""
    chosen = sys.modules.get("multiprocessing")
    if chosen and chosen.get_start_method(allow_none=True) not in (None, "fork"):
        return False
    with suppress(OSError):
        return sys.platform == "linux" and len(os.listdir("/proc/self/task")) == 1
    return False


class Worker:
    """One thread calls and closes it. Any may `stop` it."""

    def __init__(self, settings: bytes, *, fork: bool = False) -> None:
        """`settings` is a pickle. Without `fork`, the first call starts the process."""
        self._settings = settings
        self._process = _Process(settings, fork=True) if fork else None
        self._is_stopped = False

    def start(self) -> None:
        """Start the process now, if there is none."""
        self._started()

    def _started(self) -> _Process:
        process = self._process = self._process or _Process(self._settings, fork=False)
        return process

    def call(self, limit: float | None, function: Callable[..., _T], *arguments: object) -> _T:
        """Return `function(settings, *arguments)`, or raise its `Error`, or `Lost`."""
        process = self._started()
        try:
            if self._is_stopped:
                raise Error("the run was stopped")
            value = process.exchange(pickle.dumps((function, arguments)), limit)
        except BaseException:
            self.close()
            raise
        if isinstance(value, Error):
            raise value
        return cast("_T", value)

    def stop(self) -> None:
        self._is_stopped = True
        if process := self._process:
            process.cut_lifeline()

    def kill(self) -> None:
        if process := self._process:
            process.kill()

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            process.end()


class _Process:
    _pid: int
    _requests: IO[bytes]
    _replies: IO[bytes]
    _wait: Callable[[], int]

    def __init__(self, settings: bytes, *, fork: bool) -> None:
        self._is_ready = self._is_overdue = False
        self._status: int | None = None
        self._lock = threading.Lock()
        try:
            _fill_standard_streams()
            watched, lifeline = os.pipe()
            _lifelines.add(lifeline)
            self._lifeline: int | None = lifeline
            try:
                (self._fork if fork else self._spawn)(settings, watched)
            except OSError:
                self.cut_lifeline()
                raise
            finally:
                os.close(watched)
        except OSError as error:
            raise _start_error(str(error)) from error
        if sys.platform != "win32":
            self._pipes = requests, replies = TimedPipe(self._requests), TimedPipe(self._replies)
            self._requests, self._replies = io.BufferedWriter(requests), io.BufferedReader(replies)

    def _fork(self, settings: bytes, lifeline: int) -> None:
        for stream in (sys.stdout, sys.stderr):
            with suppress(AttributeError, OSError, ValueError):
                stream.flush()
        with ExitStack() as on_failure:
            their_requests, requests = _pipe(on_failure)
            replies, their_replies = _pipe(on_failure)
            self._pid = pid = os.fork()
            on_failure.pop_all()
        if pid == 0:
            child.serve(settings, their_requests, their_replies, lifeline)
        os.close(their_requests)
        os.close(their_replies)
        self._requests, self._replies = os.fdopen(requests, "wb"), os.fdopen(replies, "rb")
        self._wait = lambda: os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])

    def _spawn(self, settings: bytes, lifeline: int) -> None:
        is_windows = sys.platform == "win32"
        process = Popen(
            [sys.executable, "-P", "-c", _BOOTSTRAP],
            stdin=PIPE,
            stdout=PIPE,
            pass_fds=() if is_windows else (lifeline,),
            start_new_session=True,
        )
        assert process.stdin
        assert process.stdout
        self._pid, self._wait = process.pid, process.wait
        self._requests, self._replies = process.stdin, process.stdout
        with suppress(BrokenPipeError):
            self._send(pickle.dumps((sys.path, settings, os.getpid() if is_windows else lifeline)))

    def _send(self, message: bytes) -> None:
        self._requests.write(message)
        self._requests.flush()

    def exchange(self, request: bytes, limit: float | None) -> Any:
        self._await_start()
        try:
            with self._time_limit(limit or math.inf):
                self._send(request)
                value = pickle.load(self._replies)
        except TimeoutError:
            self._expire()
        except (OSError, EOFError, pickle.UnpicklingError):
            raise self._lost(limit) from None
        if self._is_overdue:
            raise self._lost(limit)
        return value

    @contextmanager
    def _time_limit(self, limit: float) -> Iterator[None]:
        if sys.platform != "win32":
            for pipe in self._pipes:
                pipe.deadline = time.monotonic() + limit
            yield
        elif limit >= threading.TIMEOUT_MAX:
            yield
        else:
            # Windows cannot poll a pipe.
            timer = threading.Timer(limit, self._expire)
            timer.daemon = True
            timer.start()
            try:
                yield
            finally:
                timer.cancel()
                timer.join()

    def _await_start(self) -> None:
        """The time that a start takes counts against no input."""
        if not self._is_ready:
            try:
                greeting = pickle.load(self._replies)
            except (EOFError, pickle.UnpicklingError):
                greeting = f"it {_describe(self.end())}"
            if greeting != child.READY:
                raise _start_error(greeting)
            self._is_ready = True

    def _expire(self) -> None:
        self._is_overdue = True
        self.kill()

    def _lost(self, limit: float | None) -> Lost:
        if self._is_overdue:
            return Lost(f"was not done after {limit:g} s", is_overdue=True)
        return Lost(_describe(self.end()), is_overdue=False)

    def cut_lifeline(self) -> None:
        """Have it end as soon as it is not writing."""
        with self._lock:
            lifeline, self._lifeline = self._lifeline, None
            if lifeline in _lifelines:
                _lifelines.remove(lifeline)
                os.close(lifeline)

    def kill(self) -> None:
        with self._lock, suppress(OSError):
            if self._status is None and sys.platform == "win32":
                os.kill(self._pid, signal.SIGTERM)
            elif self._status is None:
                os.kill(self._pid, signal.SIGKILL)
                os.killpg(self._pid, signal.SIGKILL)

    def end(self) -> int:
        """Return its exit status. One that is already dying keeps its own."""
        self.kill()
        self.cut_lifeline()
        with self._lock:
            if self._status is None:
                for stream in (self._requests, self._replies):
                    with suppress(OSError):
                        stream.close()
                self._status = 1
                # The caller may have asked the system to reap all children.
                with suppress(ChildProcessError):
                    self._status = self._wait()
            return self._status


def _pipe(closer: ExitStack) -> tuple[int, int]:
    ends = os.pipe()
    for end in ends:
        closer.callback(os.close, end)
    return ends


def _fill_standard_streams() -> None:
    """A pipe must not get the number of a closed one, since a worker redirects those."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)


def _describe(status: int) -> str:
    if status >= 0:
        return f"ended with status {status}"
    guess = ", perhaps for lack of memory" if -status in (signal.SIGKILL, signal.SIGABRT) else ""
    names = {int(known): known.name for known in signal.Signals}
    return f"died of {names.get(-status, f'signal {-status}')}{guess}"


def _start_error(reason: str) -> Error:
    return Error(Diagnostic(code="worker-start", message=f"cannot start a worker: {reason}"))
