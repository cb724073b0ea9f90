"""Finds and places the begins and ends of fragment shader interlocks."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from spvkit import _native
from spvkit.errors import Diagnostic
from spvkit.ir import Function, Instruction, Module
from spvkit.rewrite._notes import counted


class InterlockUse(NamedTuple):
    """How a module uses interlocks. Each set includes the functions that call one of its own."""

    is_valid: bool
    """Whether `check` finds no fault in them."""
    with_interlocks: frozenset[Function]
    with_discards: frozenset[Function]
    faults: dict[Function, Diagnostic]
    """The entry points that would be wrong under an interlock mode, and why."""


def interlock_use(module: Module) -> InterlockUse | None:
    """Return `None` if the module has no interlock instruction or mode."""
    if (found := _native.interlock_use(module._handle)) is None:
        return None
    return InterlockUse(
        found["is_valid"],
        frozenset(Function._all(module, found["with_interlocks"])),
        frozenset(Function._all(module, found["with_discards"])),
        {Function(module, slot): Diagnostic(**fault) for slot, fault in found["faults"]},
    )


def place_interlocks(
    module: Module, entries: Sequence[Function], cleared: Iterable[Function]
) -> tuple[list[Diagnostic], list[Instruction]]:
    """Take the interlocks out of the `cleared` functions, and give each entry one section.

    Return a note for each entry, and the calls inside the new sections that may discard.
    """
    slots = [entry._slot for entry in entries]
    results = _native.place_interlocks(module._handle, slots, sorted(f._slot for f in cleared))
    notes, calls = [], list[Instruction]()
    for entry, result in zip(entries, results, strict=True):
        begins, ends = counted(result["begins"], "begin"), counted(result["ends"], "end")
        message = f"placed {begins} and {ends}"
        if count := result["split_edges"]:
            message += f"; split {counted(count, 'edge')}"
        notes.append(entry.diagnostic("interlocks-placed", message))
        calls += Instruction._all(module, result["discarding_calls"])
    return notes, calls
