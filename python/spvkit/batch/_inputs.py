"""Sorts out what the caller gave."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, TypeAlias

from spvkit import _files
from spvkit.batch._discovery import STANDARD_INPUT
from spvkit.ir import Module

Content: TypeAlias = "Module | bytes | bytearray | memoryview"
Input: TypeAlias = "_files.StrPath | Content | tuple[_files.StrPath, Content]"
Inputs: TypeAlias = "Input | Iterable[Input] | Mapping[str, Content]"

_CONTENT = (Module, bytes, bytearray, memoryview)
_PATH = (str, os.PathLike)


class InMemory(NamedTuple):
    """An input that is in memory."""

    name: str
    subpath: str
    """Where it goes under the output folder."""
    data: bytes


def sources(inputs: Inputs) -> Iterator[str | InMemory]:
    """Yield each path, and a copy of each input that is in memory."""
    items: Iterable[object]
    if isinstance(inputs, _PATH + _CONTENT) or _named(inputs):
        items = [inputs]
    elif isinstance(inputs, Mapping):
        items = inputs.items()
    else:
        items = inputs if isinstance(inputs, Iterable) else [inputs]
    for index, item in enumerate(items):
        if isinstance(item, _CONTENT):
            yield InMemory(f"module-{index}", f"module-{index}", bytes(item))
        elif given := _named(item):
            yield InMemory(given[0], given[0], bytes(given[1]))
        elif not isinstance(item, _PATH):
            raise TypeError(f"expected a path, a module, bytes or (name, module), not {item!r:.80}")
        elif item == STANDARD_INPUT:
            yield InMemory(STANDARD_INPUT, "stdin", _files.read_standard_input())
        else:
            yield os.fsdecode(item)


def _named(item: object) -> tuple[str, Content] | None:
    match item:
        case tuple((name, content)) if isinstance(name, _PATH) and isinstance(content, _CONTENT):
            return os.fsdecode(name), content
    return None
