"""How many threads and workers fit within this process's limits, such as `ulimit` sets."""

from __future__ import annotations

import os
import sys
import threading
from contextlib import suppress

# glibc sets this much address space aside for each thread's allocations, and never gives it back.
_ARENA_BYTES = 64 << 20
_USUAL_STACK_BYTES = 8 << 20
_RESERVED_BYTES = 1 << 30
# A worker has three pipes, and more while it starts.
_FILES_PER_WORKER = 4
_RESERVED_FILES = 24


def threads_that_fit() -> int:
    """Threads would start until no address space was left for the work, so some is held back."""
    if sys.platform == "linux":
        import resource

        limits = [resource.getrlimit(of)[0] for of in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
        if finite := [limit for limit in limits if limit != resource.RLIM_INFINITY]:
            free = max(0, min(finite) - _address_space_used())
            stack = max(resource.getrlimit(resource.RLIMIT_STACK)[0], _USUAL_STACK_BYTES)
            return (free - min(free // 3, _RESERVED_BYTES)) // (stack + _ARENA_BYTES)
    return sys.maxsize


def _address_space_used() -> int:
    with suppress(OSError), open("/proc/self/statm", "rb") as file:
        return int(file.read().split()[0]) * os.sysconf("SC_PAGE_SIZE")
    return 0


def workers_that_fit() -> int:
    """Leave enough file descriptors for the inputs, the report and the journal."""
    if sys.platform != "win32":
        import resource

        free = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        if free != resource.RLIM_INFINITY:
            with suppress(OSError):
                free -= len(os.listdir("/dev/fd"))
            return max(0, free - _RESERVED_FILES) // _FILES_PER_WORKER
    return sys.maxsize


def try_start(thread: threading.Thread) -> bool:
    """A limit on processes counts threads too, and shows only when one is refused."""
    try:
        thread.start()
    except (RuntimeError, MemoryError):
        return False
    return True
