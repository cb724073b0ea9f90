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


class LoopRegion(NamedTuple):
    """The blocks of a loop, with any others that could be copied along with it."""

    blocks: list[int]
    convergent: Instruction | None
    """An operation in them that must not be copied, such as a barrier."""
    words: int
    """The size of one copy."""


class SharedLoop(NamedTuple):
    """A loop that is reached in several ways, each of which could have a copy of its own."""

    header: Block
    entries: Entries
    regions: list[LoopRegion]
    """The choices of what to copy, from the largest down."""
    is_nested_irreducible: bool
    """Whether it lies in a cycle with several entries, or is one that holds another."""


class FunctionLoops(NamedTuple):
    """The shared loops of one function."""

    function: Function
    loops: list[SharedLoop]
    obstacle: Diagnostic | None
    """Why nothing in the function can be copied."""


def shared_loops(
    module: Module, max_blocks: int, functions: Iterable[Function] | None = None
) -> list[FunctionLoops]:
    """Look in some functions, or in all with faulty control flow, for regions up to a size."""
    slots = None if functions is None else [function._slot for function in functions]
    return [
        FunctionLoops(
            Function(module, found["function"]),
            [_loop(module, loop) for loop in found["loops"]],
            Diagnostic(**found["obstacle"]) if found["obstacle"] else None,
        )
        for found in _native.shared_loops(module._handle, slots, max_blocks)
    ]


def clone_regions(function: Function, regions: Sequence[tuple[list[int], Entries]]) -> None:
    """Copy regions that do not overlap, each once for each of its entries."""
    _native.clone_regions(function._handle, function._slot, regions)


def repair_structure(module: Module, functions: Iterable[Function]) -> None:
    """Make functions structured again after `clone_regions`, changing as little as it can."""
    _native.repair_structure(module._handle, [function._slot for function in functions])


def word_count(function: Function) -> int:
    """Return the size of a function, for a budget on its growth."""
    return _native.word_count(function._handle, function._slot)


def _loop(module: Module, loop: _native.SharedLoop) -> SharedLoop:
    regions = [
        LoopRegion(one["blocks"], Instruction._maybe(module, one["convergent"]), one["words"])
        for one in loop["extents"]
    ]
    return SharedLoop(Block(module, loop["header"]), loop["entries"], regions, loop["is_tangled"])
