"""Digests of the code that a run executes, which are equal from one process to the next."""

from __future__ import annotations

import io
import os
import pickle
import sys
import sysconfig
import threading
from binascii import crc32
from collections.abc import Iterator
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, ModuleType

import spvkit
from spvkit import _native
from spvkit._guards import is_ours
from spvkit.batch._scratch import digest

_LIBRARY_FOLDERS = (sysconfig.get_path("purelib"), sysconfig.get_path("platlib"))
# These have no say in what a pass computes, and cannot be pickled.
_STATELESS = (io.IOBase, type(threading.Lock()), type(threading.RLock()))


@cache
def build_checksum() -> int:
    """Tell apart two builds of spvkit that have one version number."""
    checksum = 0
    for path in (Path(_native.__file__), *sorted(Path(spvkit.__file__).parent.rglob("*.py"))):
        checksum = crc32(path.read_bytes(), checksum)
    return checksum


def fingerprint(value: object, home: str) -> bytes | None:
    """Digest a value with the code, and the globals, of each function and class that it reaches.

    Libraries other than the package `home` count by name and version. Return `None` if the value
    reaches something that cannot be pickled.
    """
    buffer = io.BytesIO()
    try:
        _Describer(buffer, home).dump(value)
    except Exception:
        return None
    return digest(buffer.getvalue())


class _Describer(pickle.Pickler):
    """Pickles code by value. cloudpickle does too, but writes other bytes in each process."""

    def __init__(self, file: io.BytesIO, home: str) -> None:
        super().__init__(file)
        # Without the memo, the bytes do not depend on which equal objects are one object.
        self.fast = True
        self._home = home.partition(".")[0]
        self._seen: dict[object, int] = {}

    def persistent_id(self, value: object) -> object:
        """Return what stands for a value, or `None` to pickle it as usual."""
        if isinstance(value, set | frozenset):
            return sorted(fingerprint(item, self._home) or os.urandom(8) for item in value)
        if isinstance(value, CodeType):
            return value.co_code, value.co_consts, value.co_names
        if isinstance(value, property):
            return [value.fget]
        if isinstance(value, cached_property):
            return [value.func]
        if isinstance(value, _STATELESS):
            return type(value).__name__
        if isinstance(value, ModuleType):
            return self._module(value.__name__)
        if isinstance(value, type | FunctionType):
            return self._definition(value)
        # Such as a static method, or a function with a cache.
        if callable(value) or isinstance(value, classmethod):
            return [value.__wrapped__] if hasattr(value, "__wrapped__") else None
        return None

    def _definition(self, value: type | FunctionType) -> object:
        name = value.__module__ or ""
        # A library's decorator gives the user's function a wrapper with the same names.
        if self._is_library(name):
            return self._module(name), value.__qualname__
        if value in self._seen:
            return self._seen[value]
        self._seen[value] = len(self._seen)
        if isinstance(value, type):
            attributes = [item for item in vars(value).items() if _is_written_by_hand(*item)]
            return self._module(name), value.__bases__, attributes
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        defaults = value.__defaults__, value.__kwdefaults__
        return value.__code__, defaults, cells, list(self._globals(value))

    def _globals(self, function: FunctionType) -> Iterator[object]:
        """Yield whatever its names could mean: globals, and attributes of the user's modules."""
        names = list(dict.fromkeys(_names(function.__code__)))
        scopes = [function.__globals__]
        for scope in scopes:
            for name in names:
                value = scope.get(name)
                yield value
                is_own = isinstance(value, ModuleType) and not self._is_library(value.__name__)
                if is_own and not any(vars(value) is known for known in scopes):
                    scopes.append(vars(value))
        yield from map(self._module, _imports(function.__code__))

    def _module(self, name: str) -> tuple[str, object]:
        if self._is_library(name):
            package = sys.modules.get(name.partition(".")[0])
            return name, str(getattr(package, "__version__", ""))
        path = _source(name)
        return name, os.path.isfile(path) and digest(Path(path).read_bytes())

    def _is_library(self, name: str) -> bool:
        package = name.partition(".")[0]
        if package in (self._home, "__main__"):
            return is_ours(package)
        is_known = package in sys.stdlib_module_names or is_ours(package)
        return is_known or _source(package).startswith(_LIBRARY_FOLDERS)


def _is_written_by_hand(name: str, value: object) -> bool:
    return isinstance(value, FunctionType) or not name.startswith(("__", "_abc_"))


def _source(name: str) -> str:
    """Return the path of a module, which need not have been imported, or an empty one."""
    if name in sys.modules:
        return getattr(sys.modules[name], "__file__", None) or ""
    try:
        spec = find_spec(name)
    except (ImportError, ValueError):
        return ""
    return spec and spec.origin or ""


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _names(code: CodeType) -> Iterator[str]:
    return (name for inner in _nested(code) for name in inner.co_names)


def _imports(code: CodeType) -> Iterator[str]:
    from dis import get_instructions

    for inner in _nested(code):
        yield from (one.argval for one in get_instructions(inner) if one.opname == "IMPORT_NAME")
