"""Finds the loops that several entries share, and copies them in bulk.

The blocks of a region are given by their ids, since most regions are only counted.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

from spvkit import _native
from spvkit.errors import Diagnostic
from spvkit.ir import Block, Function, Instruction, Module

Entries: TypeAlias = list[list[tuple[int, int]]]
"""For each copy, the `(source, target)` edges that go to it."""


class Extent(NamedTuple):
    """The blocks of a loop, with any others that could be copied along with it."""

    blocks: list[int]
    convergent: Instruction | None


class SharedLoop(NamedTuple):
    header: Block
    entries: Entries
    extents: list[Extent]
    is_tangled: bool


class SharedLoops(NamedTuple):
    """Those of one function."""

    function: Function
    loops: list[SharedLoop]
    obstacle: Diagnostic | None


def shared_loops(
    module: Module, most_blocks: int, functions: Iterable[Function] | None = None
) -> list[SharedLoops]:
    slots = None if functions is None else [function._slot for function in functions]
    return [
        SharedLoops(
            Function(module, found["function"]),
            [_loop(module, loop) for loop in found["loops"]],
            Diagnostic(**found["obstacle"]) if found["obstacle"] else None,
        )
        for found in _native.shared_loops(module._handle, slots, most_blocks)
    ]


def clone_regions(function: Function, regions: Sequence[tuple[list[int], Entries]]) -> None:
    """Copy regions that do not overlap, each once for each of its entries."""
    _native.clone_regions(function._handle, function._slot, regions)


def repair_structure(module: Module, functions: Iterable[Function]) -> None:
    """Repair the functions whose regions have been copied."""
    _native.repair_structure(module._handle, [function._slot for function in functions])


def _loop(module: Module, loop: _native.SharedLoop) -> SharedLoop:
    extents = [
        Extent(extent["blocks"], Instruction._maybe(module, extent["convergent"]))
        for extent in loop["extents"]
    ]
    return SharedLoop(Block(module, loop["header"]), loop["entries"], extents, loop["is_tangled"])
