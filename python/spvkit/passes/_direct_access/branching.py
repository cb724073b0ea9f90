"""Runs an instruction in one arm of a switch for each place that its operand may stand for."""

from __future__ import annotations

from collections.abc import Sequence

from spvkit.ir import Block, Instruction, Type
from spvkit.passes._constructs import end_with, switch
from spvkit.passes._notes import refusal
from spvkit.passes._values import is_storage_only

_CARRIED = ("Void", "Bool", "Int", "Float", "Vector", "Matrix", "Array", "Struct", "Pointer")


def obstacle(user: Instruction) -> str | None:
    """Say why an instruction that is not convergent still cannot go in the arms of a switch."""
    block, type = user.block, user.type
    if block is None or user == block.terminator:
        return "ends its block"
    if type and not _can_join(type):
        return "has a result that no phi can carry"
    return None


def _can_join(type: Type) -> bool:
    if type.kind == "Pointer":
        return type.storage_class == "PhysicalStorageBuffer"
    scalar = type
    for container in ("Matrix", "Vector"):
        scalar = scalar.part(0) if scalar.kind == container else scalar
    return type.kind in _CARRIED and not is_storage_only(scalar)


def branch(user: Instruction, choice: Instruction, cases: Sequence[int]) -> list[Instruction]:
    """Replace an instruction with a switch, and return its copy in the arm of each case."""
    opcode, operands, type = user.opcode, user.operands, user.type
    if (head := user.block) is None:
        raise refusal(user, "ambiguous-pointer", "it is outside any block")
    # A loop's header cannot head a selection too.
    if head.continue_target:
        head = head.split(user)
    # Splitting a row of copies gives each arm the line and the debug scope of the original.
    copies = [user.insert_before(opcode, *operands, type=type) for _ in cases]
    blocks = [head]
    for first in (*copies, user):
        blocks.append(blocks[-1].split(first))
    _, *arms, merge = blocks
    for arm in arms:
        end_with(arm, "OpBranch", merge)
    switch(head, choice, zip(cases[1:], arms[1:], strict=True), default=arms[0], merge=merge)
    if type:
        _join(user, copies, arms, merge)
    user.erase()
    return copies


def _join(user: Instruction, copies: list[Instruction], arms: list[Block], merge: Block) -> None:
    for copy in copies:
        copy.copy_annotations(user)
    if (type := user.type) and type.kind != "Void":
        entries = [operand for pair in zip(copies, arms, strict=True) for operand in pair]
        phi = merge.prepend("OpPhi", *entries, type=type)
        user.replace_uses(phi.copy_annotations(user, value_only=True))
