"""Surveys and places the begins and ends of fragment shader interlocks."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from spvkit import _native
from spvkit.errors import Diagnostic
from spvkit.ir import Function, Instruction, Module


class Survey(NamedTuple):
    is_sound: bool
    holders: frozenset[Function]
    """The functions that begin or end a section, themselves or through calls."""
    discarders: frozenset[Function]
    faults: dict[Function, Diagnostic]


class Placed(NamedTuple):
    """What one entry point was given."""

    begins: int
    ends: int
    split_edges: int
    discarding_calls: tuple[Instruction, ...]
    """The calls inside its section that may discard."""


def interlock_use(module: Module) -> Survey | None:
    """Return `None` if the module has nothing to do with interlocks."""
    if (found := _native.interlock_use(module._handle)) is None:
        return None
    return Survey(
        found["is_sound"],
        frozenset(Function._all(module, found["holders"])),
        frozenset(Function._all(module, found["discarders"])),
        {Function(module, slot): Diagnostic(**fault) for slot, fault in found["faults"]},
    )


def place_interlocks(
    module: Module, entries: Iterable[Function], cleared: Iterable[Function]
) -> list[Placed]:
    """Take the interlocks out of the `cleared` functions, and give each entry one section."""
    slots = [entry._slot for entry in entries]
    results = _native.place_interlocks(module._handle, slots, sorted(f._slot for f in cleared))
    return [
        Placed(
            result["begins"],
            result["ends"],
            result["split_edges"],
            Instruction._all(module, result["discarding_calls"]),
        )
        for result in results
    ]
