"""The process that talks to the driver, which may crash or hang."""

from __future__ import annotations

import os
import pickle
import sys
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread
from typing import Any

from spvkit import gpu
from spvkit.errors import Error, GpuError
from spvkit.ir._module import _from_binary


def serve(device_name: str | None) -> None:
    """Answer first with the device's name, and then each request with buffers; or with an error."""
    # A driver may print, so the answers need a stream of their own.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    _forbid_core_dumps()
    requests: SimpleQueue[Any] = SimpleQueue()
    Thread(target=_listen, args=[requests], daemon=True).start()

    def answer(value: object) -> None:
        pickle.dump(value, answers)
        answers.flush()

    try:
        device = gpu.Device(device_name)
    except Error as error:
        answer(error)
        os._exit(0)
    answer(device.name)
    while True:
        binary, call = requests.get()
        try:
            answer(gpu.dispatch(_from_binary(binary), **call, device=device))
        except Error as error:
            answer(error)
        except MemoryError:
            answer(GpuError("it used all memory"))


def _listen(requests: SimpleQueue[Any]) -> None:
    """The pipe closes when the parent dies, and that must end even a hung dispatch."""
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def _forbid_core_dumps() -> None:
    with suppress(ImportError, OSError, ValueError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
