"""A pipe with a deadline. A timer would need a thread, which the system may refuse."""

from __future__ import annotations

import io
import os
import select
import time
from typing import IO, Any

_LONGEST_POLL_SECONDS = 3600


class TimedPipe(io.RawIOBase):
    """Raises `TimeoutError` once `time.monotonic()` is past `deadline`. Not for Windows."""

    def __init__(self, pipe: IO[bytes]) -> None:
        self._pipe = pipe
        self.deadline = float("inf")
        os.set_blocking(pipe.fileno(), False)

    def readable(self) -> bool:
        return self._pipe.readable()

    def writable(self) -> bool:
        return self._pipe.writable()

    def readinto(self, buffer: Any) -> int:
        self._await(select.POLLIN)
        return os.readv(self._pipe.fileno(), [buffer])

    def write(self, data: Any) -> int:
        self._await(select.POLLOUT)
        return os.write(self._pipe.fileno(), data)

    def close(self) -> None:
        self._pipe.close()
        super().close()

    def _await(self, event: int) -> None:
        poller = select.poll()
        poller.register(self._pipe, event)
        while True:
            left = max(0, self.deadline - time.monotonic())
            if poller.poll(1000 * min(left, _LONGEST_POLL_SECONDS)):
                return
            if not left:
                raise TimeoutError
