"""Runs shaders in a worker process, which is kept for the next call."""

from __future__ import annotations

import atexit
import os
import pickle
from collections.abc import Mapping
from contextlib import suppress
from threading import Lock
from typing import Any, Literal

from spvkit._processes.worker import Lost, Worker
from spvkit._verifying import child
from spvkit._verifying.verdict import not_verified
from spvkit.errors import Error, GpuError

Place = tuple[int, int]

_START_SECONDS = 60
# Drivers leak a little with each pipeline.
_RUNS_PER_WORKER = 2000


class RunError(Exception):
    """A module did not run to its end. The text completes a sentence about the module."""

    def __init__(self, kind: Literal["crash", "timeout", "rejected"], text: str) -> None:
        super().__init__(text)
        self.kind = kind


class Runner:
    def __init__(self) -> None:
        self._lock = Lock()
        self._worker: Worker | None = None
        self._device: str | None = None
        self._runs = 0
        self._unavailable: dict[str | None, str] = {}

    def prepare(self, device: str | None) -> None:
        """Have a worker ready, so that its start does not count as a shader's time."""
        with self._lock:
            self._ready(device)

    def run(
        self, binary: bytes, call: Mapping[str, Any], device: str | None, timeout: float
    ) -> dict[Place, bytes]:
        """`call` has the arguments of `gpu.dispatch`."""
        with self._lock:
            worker = self._ready(device)
            self._runs += 1
            try:
                return worker.call(
                    timeout, child.dispatch, binary, {**call, "timeout": 2 * timeout}
                )
            except Lost as lost:
                self.stop()
                if lost.is_overdue:
                    raise RunError("timeout", f"does not finish in {timeout:g} s") from None
                raise RunError("crash", f"crashes the driver, whose process {lost}") from None
            except Error as error:
                reason = error.diagnostics[0]
                if isinstance(error, GpuError) and reason.code != "invalid-dispatch":
                    # The device may be lost.
                    self.stop()
                raise RunError("rejected", f"cannot run: {reason.message}") from None

    def _ready(self, device: str | None) -> Worker:
        if self._worker and self._device == device and self._runs < _RUNS_PER_WORKER:
            # One that has died while it was idle must not be held against the next shader.
            with suppress(Lost, Error):
                self._worker.call(_START_SECONDS, child.open_device)
                return self._worker
        self.stop()
        if device not in self._unavailable:
            self._worker, self._device, self._runs = Worker(pickle.dumps(device)), device, 0
            try:
                self._worker.call(_START_SECONDS, child.open_device)
                return self._worker
            except GpuError as error:
                self.stop()
                self._unavailable[device] = error.diagnostics[0].message
            except Lost as lost:
                raise not_verified("no-vulkan", f"the process for the device {lost}") from None
            except Error as error:
                raise not_verified("no-vulkan", error.diagnostics[0].message) from None
        hint = "Mesa's lavapipe is a Vulkan driver that needs no GPU"
        raise not_verified("no-vulkan", self._unavailable[device], hint)

    def stop(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            worker.close()


# A forked process must leave its parent's worker alone.
_runners: dict[int, Runner] = {}


def runner() -> Runner:
    return _runners.setdefault(os.getpid(), Runner())


atexit.register(lambda: runner().stop())
