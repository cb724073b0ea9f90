"""Measures peak memory in a fresh process, whose allocator has nothing to reuse. It needs Linux."""

import multiprocessing
import re
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path


def peak_bytes(prepare: Callable[[], Callable[[], object]]) -> int:
    """Return how far resident memory rises during the work that `prepare` returns."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
        return child.submit(_measure, prepare).result()


def _measure(prepare: Callable[[], Callable[[], object]]) -> int:
    work = prepare()
    # This resets the peak to the present size.
    Path("/proc/self/clear_refs").write_text("5")
    before = _peak()
    work()
    return _peak() - before


def _peak() -> int:
    [kilobytes] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kilobytes) * 1024
