"""Runs shaders in a child process, which is kept for the next call.

It uses `subprocess`, which unlike `multiprocessing` works from any worker and imports no script.
"""

from __future__ import annotations

import atexit
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from threading import TIMEOUT_MAX, Event, Lock, Timer
from typing import Any, Literal

from spvkit._verifying.verdict import not_verified
from spvkit.errors import Error, GpuError

Place = tuple[int, int]

_START_SECONDS = 60
# Drivers leak a little with each pipeline.
_RUNS_PER_CHILD = 2000
_PROGRAM = """
import pickle, sys
sys.path[:], device = pickle.load(sys.stdin.buffer)
from spvkit._verifying.child import serve
serve(device)
"""


class RunError(Exception):
    """A module did not run to its end. The text completes a sentence about the module."""

    def __init__(self, kind: Literal["crash", "timeout", "rejected"], text: str) -> None:
        super().__init__(text)
        self.kind = kind


class _Child:
    def __init__(self, device: str | None) -> None:
        self.device, self.runs = device, 0
        # In a session of its own, it is spared the terminal's Ctrl-C.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, request: object, timeout: float) -> Any:
        process, is_late = self._process, Event()
        assert process.stdin is not None
        assert process.stdout is not None

        def expire() -> None:
            is_late.set()
            process.kill()

        timer = Timer(min(timeout, TIMEOUT_MAX), expire)
        timer.daemon = True
        try:
            timer.start()
            pickle.dump(request, process.stdin)
            process.stdin.flush()
            return pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            self.stop()
            if is_late.is_set():
                raise RunError("timeout", f"does not finish in {timeout:g} s") from None
            raise RunError("crash", f"crashes the driver ({_ending(process.returncode)})") from None
        except BaseException:
            self.stop()
            raise
        finally:
            timer.cancel()

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        for stream in filter(None, (self._process.stdin, self._process.stdout)):
            with suppress(OSError):
                stream.close()


def _ending(status: int) -> str:
    with suppress(ValueError):
        return signal.Signals(-status).name
    return f"status {status}"


class Runner:
    def __init__(self) -> None:
        self._lock = Lock()
        self._child: _Child | None = None
        self._unavailable: dict[str | None, str] = {}

    def prepare(self, device: str | None) -> None:
        """Have a child ready, so that its start does not count as a shader's time."""
        with self._lock:
            self._ready(device)

    def run(
        self, binary: bytes, call: Mapping[str, Any], device: str | None, timeout: float
    ) -> dict[Place, bytes]:
        """`call` has the arguments of `gpu.dispatch`."""
        with self._lock:
            child = self._ready(device)
            child.runs += 1
            answer = child.ask((binary, {**call, "timeout": 2 * timeout}), timeout)
            if not isinstance(answer, Error):
                return dict(answer)
            reason = answer.diagnostics[0]
            if isinstance(answer, GpuError) and reason.code != "invalid-dispatch":
                # The device may be lost.
                child.stop()
            raise RunError("rejected", f"cannot run: {reason.message}")

    def _ready(self, device: str | None) -> _Child:
        child = self._child
        if child and child.is_alive and child.device == device and child.runs < _RUNS_PER_CHILD:
            return child
        self.stop()
        if device not in self._unavailable:
            try:
                self._child = child = _Child(device)
                answer = child.ask((sys.path, device), _START_SECONDS)
            except (OSError, RunError) as error:
                message = f"the process for the device did not start: {error}"
                raise not_verified("no-vulkan", message) from None
            if not isinstance(answer, Error):
                return child
            self.stop()
            self._unavailable[device] = answer.diagnostics[0].message
        hint = "Mesa's lavapipe is a Vulkan driver that needs no GPU"
        raise not_verified("no-vulkan", self._unavailable[device], hint)

    def stop(self) -> None:
        child, self._child = self._child, None
        if child:
            child.stop()


# A forked process must leave its parent's child alone.
_runners: dict[int, Runner] = {}


def runner() -> Runner:
    return _runners.setdefault(os.getpid(), Runner())


atexit.register(lambda: runner().stop())
