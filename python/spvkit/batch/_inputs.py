"""Sorts out what the caller gave, and reads it."""

from __future__ import annotations

import errno
import os
import stat
import time
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, TypeAlias, cast

from spvkit import _files, _native
from spvkit.batch._discovery import STANDARD_INPUT
from spvkit.ir import Module

Content: TypeAlias = "Module | bytes | bytearray | memoryview"
Input: TypeAlias = "_files.StrPath | Content | tuple[_files.StrPath, Content]"
Inputs: TypeAlias = "Input | Iterable[Input] | Mapping[str, Content]"

_CONTENT = (Module, bytes, bytearray, memoryview)
_PATH = (str, os.PathLike)
_LONGEST_POLL_SECONDS = 2_000_000
_READING = os.O_RDONLY | _files.BINARY | getattr(os, "O_NONBLOCK", 0)


class Held(NamedTuple):
    """An input that is in memory."""

    name: str
    place: str
    """Where it goes under the output folder."""
    data: bytes


def sources(inputs: Inputs) -> Iterator[str | Held]:
    """Yield each path, and a copy of each input that is in memory."""
    items: Iterable[object]
    if isinstance(inputs, _PATH + _CONTENT) or _named(inputs):
        items = [inputs]
    elif isinstance(inputs, Mapping):
        items = inputs.items()
    else:
        items = cast("Iterable[object]", inputs)
    for index, item in enumerate(items):
        if isinstance(item, _CONTENT):
            yield Held(f"module-{index}", f"module-{index}", bytes(item))
        elif held := _named(item):
            yield Held(held[0], held[0], bytes(held[1]))
        elif not isinstance(item, _PATH):
            raise TypeError(f"expected a path, a module, bytes or (name, module), not {item!r}")
        elif item == STANDARD_INPUT:
            yield Held(STANDARD_INPUT, "stdin", _files.read_standard_input())
        else:
            yield os.fsdecode(item)


def _named(item: object) -> tuple[str, Content] | None:
    match item:
        case tuple((name, content)) if isinstance(name, _PATH) and isinstance(content, _CONTENT):
            return os.fsdecode(name), content
    return None


def read(path: str, timeout: float | None = None) -> bytes:
    """Read a file with few calls, or a pipe within a time limit."""
    try:
        descriptor = os.open(path, _READING)
        try:
            status = os.fstat(descriptor)
            _require_small(status.st_size)
            if not stat.S_ISREG(status.st_mode):
                return _read_stream(descriptor, timeout)
            data = os.read(descriptor, status.st_size + 1)
            return data if len(data) == status.st_size else data + _read_stream(descriptor, timeout)
        finally:
            os.close(descriptor)
    except (OSError, ValueError) as error:
        raise _files.file_error("read", path, error) from error
    except MemoryError as error:
        raise _files.file_error("read", path, OSError(errno.ENOMEM, "out of memory")) from error


def _read_stream(descriptor: int, timeout: float | None) -> bytes:
    import select

    deadline = timeout and time.monotonic() + min(timeout, _LONGEST_POLL_SECONDS)
    data = bytearray()
    while True:
        if hasattr(select, "poll"):
            poll = select.poll()
            poll.register(descriptor, select.POLLIN)
            if not poll.poll(deadline and max(0, deadline - time.monotonic()) * 1000):
                raise OSError(errno.ETIMEDOUT, "it did not end within the time limit")
        if not (chunk := os.read(descriptor, 1 << 16)):
            return bytes(data)
        data += chunk
        _require_small(len(data))


def _require_small(size: int) -> None:
    """Inputs are read by the parent, which must outlive a file that no memory would hold."""
    if size > _native.MAX_BYTES:
        raise OSError(errno.EFBIG, f"it is larger than {_native.MAX_BYTES >> 20} MiB")
