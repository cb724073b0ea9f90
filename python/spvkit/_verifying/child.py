"""What runs in the process that talks to the driver, which may crash or hang."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any

from spvkit import gpu
from spvkit.errors import GpuError
from spvkit.ir._module import _from_binary


def open_device(name: str | None) -> None:
    _device(name)


def dispatch(name: str | None, binary: bytes, call: Mapping[str, Any]) -> dict[Any, bytes]:
    try:
        return gpu.dispatch(_from_binary(binary), **call, device=_device(name))
    except MemoryError:
        raise GpuError("it used all memory") from None


@cache
def _device(name: str | None) -> gpu.Device:
    # A crash is an answer here, so the driver is to leave neither messages nor a core dump.
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 1)
        os.dup2(nowhere.fileno(), 2)
    with suppress(ImportError, OSError, ValueError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    return gpu.Device(name)
