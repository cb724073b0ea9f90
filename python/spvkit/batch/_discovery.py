"""Finds the inputs in a folder."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import NamedTuple

from spvkit import _files, _native
from spvkit._reading import load
from spvkit.errors import Error

STANDARD_INPUT = "-"

# In a folder, a file with one of these is an input whatever it holds, so that damage is reported.
_SPIRV_SUFFIXES = (".spv", ".spvasm", ".spirv", ".spvt")
# These say only how a module is stored, and give way to the output's own suffix.
_FORM_SUFFIXES = (".asm", ".bin", ".c", ".dis", ".h", ".hex", ".hpp", ".inc", ".num", ".txt")
# Documents quote parts of modules, so one of these is an input only if it loads.
_DOCUMENT_SUFFIXES = (".adoc", ".htm", ".html", ".log", ".markdown", ".md", ".rst", ".tex")
# These are searched to their end, and other text as far as `_SEARCHED_BYTES`.
_C_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".hxx", ".inc", ".inl")
_SEARCHED_BYTES = 1 << 24
_SNIFFED_BYTES = 1 << 16
MAGIC_NUMBERS = (b"\x03\x02\x23\x07", b"\x07\x23\x02\x03")


class Found(NamedTuple):
    """Inputs that lie side by side."""

    folder: str
    """Empty, or with a separator at its end, as is `subpath`."""
    subpath: str
    """Where they go under the output folder."""
    names: Iterator[tuple[str, bool]]
    """In no order, each with whether it is a link. Take them all before the next `Found`."""


def expand(given: str) -> Iterator[str]:
    """Yield each file's path, in a fixed order."""
    if given == STANDARD_INPUT:
        yield given
        return
    for folder, _, names in find(given):
        yield from sorted(folder + name for name, _ in names)


def find(given: str, output_dir: str | None = None) -> Iterator[Found]:
    if os.path.isdir(given):
        return _walk(given, output_dir and os.path.realpath(output_dir))
    return iter([_alone(given, "")])


def _alone(path: str, subpath: str) -> Found:
    name = os.path.basename(path)
    return Found(path.removesuffix(name), subpath, iter([(name, os.path.islink(path))]))


def _walk(root: str, excluded: str | None) -> Iterator[Found]:
    # A level has a folder's real path, which no link may lead back to, and the folders left in it.
    levels: list[tuple[str, str, str, list[str]]] = [("", "", "", [root])]
    while levels:
        _, parent, parent_subpath, left = levels[-1]
        if not left:
            levels.pop()
            continue
        name = left.pop()
        path, is_root = parent + name, len(levels) == 1
        real = os.path.realpath(path)
        # A link to a folder above would bring in all that lies beside this one.
        if any(_holds(real, level[0]) for level in levels[1:]):
            continue
        if excluded and not is_root and _is_output(real, excluded, levels[1][0]):
            continue
        try:
            entries = os.scandir(path)
        except OSError:
            # Reading it as an input fails in the same way, and puts that in the report.
            yield _alone(path, parent_subpath)
            continue
        folder, subpath = os.path.join(path, ""), "" if is_root else parent_subpath + name + os.sep
        inner: list[str] = []
        with entries:
            yield Found(folder, subpath, _inputs_among(entries, inner))
        inner.sort(reverse=True)
        levels.append((real, folder, subpath, inner))


def _holds(folder: str, path: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


def _is_output(folder: str, output_dir: str, root: str) -> bool:
    """A link may lead deep into the output folder, but the input may also lie inside that."""
    return _holds(output_dir, folder) and not _holds(output_dir, root)


def _inputs_among(
    entries: Iterator[os.DirEntry[str]], folders: list[str]
) -> Iterator[tuple[str, bool]]:
    for entry in entries:
        is_link = entry.is_symlink()
        if os.path.isdir(entry.path) if is_link else entry.is_dir():
            if not entry.name.startswith("."):
                folders.append(entry.name)
        elif _is_input(entry):
            yield entry.name, is_link


def _is_input(entry: os.DirEntry[str]) -> bool:
    # macOS leaves a file of this name beside each one that it copies.
    if entry.name.startswith("._"):
        return False
    is_file = os.path.isfile(entry.path) if entry.is_symlink() else entry.is_file()
    if entry.name.lower().endswith(_SPIRV_SUFFIXES):
        return is_file or not os.path.exists(entry.path)
    if not is_file or _files.is_temporary(entry.name):
        return False
    try:
        return _holds_module(entry.path, entry.name.lower())
    except OSError:
        return False
    except MemoryError:
        # It may be one, and the report will say why it cannot be read.
        return True


def _holds_module(path: str, name: str) -> bool:
    rest, suffix = os.path.splitext(name)
    is_named = suffix in _FORM_SUFFIXES + _C_SUFFIXES and rest.endswith(_SPIRV_SUFFIXES)
    with open(path, "rb") as file:
        start = file.read(_SNIFFED_BYTES)
        verdict = _native.is_spirv(start, is_named)
        if verdict is None and len(start) == _SNIFFED_BYTES:
            file.seek(0)
            limit = None if is_named or suffix in _C_SUFFIXES else _SEARCHED_BYTES
            verdict = _native.is_spirv(file.read(limit), is_named)
    if verdict and suffix in _DOCUMENT_SUFFIXES and not start.startswith(MAGIC_NUMBERS):
        try:
            load(path)
        except Error:
            return False
    return bool(verdict)


def stem(name: str) -> str:
    """Strip `a.frag.spv.h` to `a.frag`."""
    if name.endswith(".spv") and not name.startswith("."):
        return name.removesuffix(".spv")
    for suffixes in (_FORM_SUFFIXES, _SPIRV_SUFFIXES):
        rest, suffix = os.path.splitext(name)
        if suffix.lower() in suffixes:
            name = rest
    return name
