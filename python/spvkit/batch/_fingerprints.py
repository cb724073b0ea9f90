"""Digests of the code that a run executes, which are equal from one process to the next."""

from __future__ import annotations

import io
import os
import pickle
import sys
import sysconfig
import threading
from binascii import crc32
from collections.abc import Callable, Iterator
from dis import get_instructions
from functools import cache, cached_property, partial
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from weakref import WeakKeyDictionary

import spvkit
from spvkit import _native
from spvkit._guards import is_ours
from spvkit.batch._scratch import digest

_LIBRARY_FOLDERS = (sysconfig.get_path("purelib"), sysconfig.get_path("platlib"))
# These have no say in what a pass computes, and cannot be pickled.
_STATELESS = (io.IOBase, type(threading.Lock()), type(threading.RLock()), WeakKeyDictionary)
_GLOBAL_READS = ("LOAD_GLOBAL", "LOAD_NAME")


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
    return _digest(value, partial(_ByCode, home=home))


def fingerprint_by_name(value: object) -> bytes | None:
    """Like `fingerprint`, but an edit to a function or a class leaves it the same."""
    return _digest(value, _ByName)


def _digest(value: object, pickler: Callable[[io.BytesIO], pickle.Pickler]) -> bytes | None:
    buffer = io.BytesIO()
    try:
        pickler(buffer).dump(value)
    except Exception:
        return None
    return digest(buffer.getvalue())


class _ByName(pickle.Pickler):
    """Writes equal bytes for equal values, in any process."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        # Without the memo, the bytes do not depend on which equal objects are one object.
        self.fast = True

    def persistent_id(self, value: object) -> object:
        """Return what stands for a value, or `None` to pickle it as usual."""
        if isinstance(value, set | frozenset):
            items = list(map(self._digest, value))
            if None in items:
                raise pickle.PicklingError("a set holds what cannot be pickled")
            return sorted(filter(None, items))
        if isinstance(value, _STATELESS):
            return type(value).__name__
        return value.__qualname__ if isinstance(value, type | FunctionType) else None

    def _digest(self, item: object) -> bytes | None:
        return fingerprint_by_name(item)


class _ByCode(_ByName):
    """Pickles code by value. cloudpickle does too, but writes other bytes in each process."""

    def __init__(self, file: io.BytesIO, home: str) -> None:
        super().__init__(file)
        self._home = home.partition(".")[0]
        self._seen: dict[object, int] = {}

    def _digest(self, item: object) -> bytes | None:
        return fingerprint(item, self._home)

    def persistent_id(self, value: object) -> object:
        if isinstance(value, CodeType):
            return value.co_code, value.co_consts, value.co_names
        if isinstance(value, MappingProxyType):
            return [dict(value)]
        if isinstance(value, property):
            return [value.fget]
        if isinstance(value, cached_property):
            return [value.func]
        if isinstance(value, ModuleType):
            return self._module(value.__name__)
        if isinstance(value, type | FunctionType):
            return self._definition(value)
        if isinstance(value, MethodType):
            return value.__func__, value.__self__
        # Such as a static method, a function with a cache, or a decorator that is an object.
        if (callable(value) or isinstance(value, classmethod)) and hasattr(value, "__wrapped__"):
            return type(value), value.__wrapped__, _attributes(value)
        return super().persistent_id(value)

    def _definition(self, value: type | FunctionType) -> object:
        if value in self._seen:
            return self._seen[value]
        self._seen[value] = len(self._seen)
        if isinstance(value, type):
            name = value.__module__ or ""
            if self._is_library(name):
                return self._module(name), value.__qualname__
            return self._module(name), value.__bases__, _attributes(value)
        # A decorator copies `__module__` to its wrapper, but the globals tell whose code that is.
        name = value.__globals__.get("__name__") or ""
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        if self._is_library(name):
            # A library's wrapper keeps the user's function in its closure.
            return self._module(name), value.__code__.co_qualname, cells
        defaults = value.__defaults__, value.__kwdefaults__
        return value.__code__, defaults, cells, _attributes(value), list(self._globals(value))

    def _globals(self, function: FunctionType) -> Iterator[object]:
        """Yield the globals that it reads, and what it could read from the user's modules."""
        code = function.__code__
        values = [function.__globals__.get(name) for name in _operands(code, *_GLOBAL_READS)]
        imported = _operands(code, "IMPORT_NAME")
        attributes = _operands(code, "LOAD_ATTR", "LOAD_METHOD")
        modules: set[object] = set()
        for value in values:
            yield value
            is_own = isinstance(value, ModuleType) and not self._is_library(value.__name__)
            if is_own and value not in modules:
                modules.add(value)
                values += map(vars(value).get, attributes)
        yield from map(self._module, imported)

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


def _attributes(owner: object) -> list[tuple[str, object]]:
    """Return those that were written by hand."""
    return [
        (name, value)
        for name, value in getattr(owner, "__dict__", {}).items()
        if callable(value) or not name.startswith(("__", "_abc_"))
    ]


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


def _operands(code: CodeType, *opnames: str) -> list[str]:
    instructions = (one for inner in _nested(code) for one in get_instructions(inner))
    return list(dict.fromkeys(one.argval for one in instructions if one.opname in opnames))
