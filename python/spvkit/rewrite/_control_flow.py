"""Rewrites of control flow that work on a whole module in one native call."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import NamedTuple

from spvkit import _native
from spvkit.errors import _usage_error
from spvkit.ir import Function, Instruction, Module


class Structurized(NamedTuple):
    function: Function
    faults: list[str]
    """The codes of what `check` had found in it."""
    added_blocks: int
    removed_blocks: int
    dispatch_loops: int
    """How many loops with several entries got a header that dispatches to them."""


class SplitEdges(NamedTuple):
    function: Function
    added_blocks: int
    left: list[tuple[Instruction, list[int], str]]
    """Each branch with edges that can take no block, the ids of their targets, and the reason."""


class Isolated(NamedTuple):
    function: Function
    added_blocks: int
    left: list[tuple[Instruction, int, str]]
    """For each reason why some instructions stay, the first of them, their count and the reason."""


def structurize(module: Module, *, kernels: bool = False) -> list[Structurized]:
    """Repair each function whose control flow is not structured."""
    results = _native.structurize(module._handle, kernels)
    return [
        Structurized(
            Function(module, one["function"]),
            one["faults"],
            one["added_blocks"],
            one["removed_blocks"],
            one["dispatch_loops"],
        )
        for one in results
    ]


def split_critical_edges(module: Module) -> list[SplitEdges]:
    """Put a block on every critical edge that can take one."""
    return [
        SplitEdges(
            Function(module, one["function"]),
            one["count"],
            [(Instruction(module, slot), ends, why) for slot, ends, why in one["left"]],
        )
        for one in _native.split_critical_edges(module._handle)
    ]


def isolate(
    module: Module, instructions: Collection[Instruction] = (), opcodes: Iterable[str] = ()
) -> list[Isolated]:
    """Put these instructions, and all with these opcodes, each in a block of its own."""
    for found in instructions:
        if found.module is not module or found.block is None or found.opcode == "OpLabel":
            raise _usage_error(f"{found!r} is not inside a block of this module")
    slots = [found._slot for found in instructions]
    return [
        Isolated(
            Function(module, one["function"]),
            one["added_blocks"],
            [(Instruction(module, slot), count, why) for slot, count, why in one["left"]],
        )
        for one in _native.isolate(module._handle, tuple(opcodes), slots)
    ]
