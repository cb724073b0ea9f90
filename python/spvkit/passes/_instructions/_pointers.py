"""Follows pointers back to their variables, and forward to their uses."""

from __future__ import annotations

from collections.abc import Iterator

from spvkit.ir import Instruction

STEPS = ("OpAccessChain", "OpInBoundsAccessChain", "OpCopyObject")


def origin(pointer: Instruction) -> tuple[Instruction, list[Instruction]]:
    """Return what a pointer starts from, usually a variable, and the indices that lead on."""
    indices: list[Instruction] = []
    while pointer.opcode in STEPS:
        pointer, *steps = pointer.operand_definitions
        indices[:0] = steps
    return pointer, indices


def accesses(variable: Instruction) -> Iterator[tuple[Instruction, Instruction]]:
    """Yield each pointer into a variable with each user that does not just derive another."""
    pointers = [variable]
    for pointer in pointers:
        for user in pointer.users:
            if user.opcode in STEPS:
                pointers.append(user)
            else:
                yield pointer, user
