"""Runs compute modules on a Vulkan device. Vulkan is loaded only when this is used."""

from __future__ import annotations

import operator
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from spvkit import _native
from spvkit._runnable import require_runnable
from spvkit.errors import _usage_error
from spvkit.ir import Module

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

__all__ = ["Device", "device_names", "dispatch", "dispatch_arrays"]

_Binding = TypeVar("_Binding", bound=int | tuple[int, int])


class Device:
    """A Vulkan device: the one whose name contains `name`, or else the fastest kind there is."""

    def __init__(self, name: str | None = None) -> None:
        self._handle = _native.Device(name)

    @property
    def name(self) -> str:
        return self._handle.name()

    @property
    def subgroup_size(self) -> int:
        return self._handle.subgroup_size()

    def __repr__(self) -> str:
        return f"<Device {self.name!r}>"


def device_names() -> list[str]:
    return _native.device_names()


def dispatch(
    module: Module,
    buffers: Mapping[_Binding, ReadableBuffer],
    *,
    groups: int | Sequence[int] = 1,
    push_constants: ReadableBuffer = b"",
    specialization: Mapping[int, bool | int | float] | None = None,
    entry_point: str | None = None,
    timeout: float = 60.0,
    device: Device | None = None,
) -> dict[_Binding, bytes]:
    """Run a compute entry point, and return what each buffer holds afterwards.

    A key of `buffers` is a binding in set 0, or `(set, binding)`. The module says whether each is
    a storage or a uniform buffer. The keys of `specialization` are `SpecId` numbers. A module
    that fails `check` could crash the driver, so it is refused, unless its only faults are uses of
    pointers that lavapipe is known to run.
    """
    if not isinstance(module, Module):
        raise TypeError(f"dispatch takes a Module, not {type(module).__name__}: use spvkit.load")
    if not isinstance(device, Device | None):
        raise TypeError(f"device takes a Device, not {type(device).__name__}: use gpu.Device(name)")
    # A dispatch that timed out keeps the device busy, so one that is sure to must not start.
    if not timeout > 0:
        raise _usage_error(f"timeout must be more than 0 seconds, not {timeout}")
    require_runnable(module)
    constants = (specialization or {}).items()
    call: _native.Call = {
        "entry_point": entry_point,
        "groups": _group_counts(groups),
        "buffers": [(*_place(key), _bytes_of(data)) for key, data in buffers.items()],
        "push_constants": _bytes_of(push_constants),
        "specialization": [(_word("a SpecId", key), value) for key, value in constants],
        "timeout": timeout,
    }
    contents = (device or _default_device())._handle.dispatch(module._handle, call)
    return dict(zip(buffers, contents, strict=True))


def dispatch_arrays(
    module: Module, buffers: Mapping[_Binding, Any], **options: Any
) -> dict[_Binding, Any]:
    """Like `dispatch`, but for each NumPy array return a new one of the same type and shape.

    Any other buffer comes back as bytes. The arrays that are given do not change.
    """
    given = {
        key: data.astype(data.dtype.newbyteorder("="), copy=False) if _is_numpy(data) else data
        for key, data in buffers.items()
    }
    return {
        key: _like(given[key], data) for key, data in dispatch(module, given, **options).items()
    }


def _is_numpy(data: object) -> bool:
    # Whoever has an array has imported NumPy.
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(data, numpy.ndarray | numpy.generic)


def _like(model: Any, data: bytes) -> Any:
    if not _is_numpy(model):
        return data
    return sys.modules["numpy"].frombuffer(bytearray(data), model.dtype).reshape(model.shape)


def _bytes_of(data: Any) -> bytes:
    """Return the elements in row-major order, however they lie in memory."""
    if not _is_numpy(data):
        return memoryview(data).tobytes()
    if data.dtype.hasobject:
        raise TypeError("an array of Python objects has no bytes that a shader could read")
    return bytes(data.tobytes())


@cache
def _default_device() -> Device:
    return Device()


def _place(key: int | tuple[int, int]) -> tuple[int, int]:
    if isinstance(key, tuple) and len(key) != 2:
        raise _usage_error(f"a buffer's key is a binding or (set, binding), not {key}")
    descriptor_set, binding = key if isinstance(key, tuple) else (0, key)
    return _word("a set", descriptor_set), _word("a binding", binding)


def _group_counts(groups: int | Sequence[int]) -> tuple[int, ...]:
    counts = list(groups) if isinstance(groups, Iterable) else [groups]
    if not 1 <= len(counts) <= 3:
        raise _usage_error(f"groups takes one to three counts, not {len(counts)}")
    return tuple(_word("a group count", count) for count in [*counts, 1, 1][:3])


def _word(what: str, value: int) -> int:
    if not 0 <= operator.index(value) < 2**32:
        raise _usage_error(f"{value} is out of range for {what}")
    return operator.index(value)
