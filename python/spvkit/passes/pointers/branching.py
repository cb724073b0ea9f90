"""Runs an instruction in one arm of a switch for each place that its operand may stand for."""

from __future__ import annotations

from collections.abc import Sequence

from spvkit.ir import Block, Instruction, Module, Type
from spvkit.passes.control_flow.split_blocks import SplitBlocks
from spvkit.rewrite import end_with, is_storage_only, refusal, switch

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


class Fork:
    """An instruction on its way to being a switch, with a copy in the arm of each case."""

    def __init__(self, user: Instruction, choice: Instruction, cases: Sequence[int]) -> None:
        if (block := user.block) is None:
            raise refusal(user, "ambiguous-pointer", "it is outside any block")
        self.copies: list[Instruction] = []
        self._user, self._choice, self._cases = user, choice, cases
        self._is_in_loop_header = block.continue_target is not None
        self._one_block_loop = block if block.continue_target == block else None
        self._phi: Instruction | None = None

    def _lay_out(self) -> list[Instruction]:
        """Write the copies in a row, and return what needs a block of its own."""
        user = self._user
        # This keeps the head from being empty, and so from being taken for the first arm.
        self._head = user.insert_before("OpNop")
        opcode, operands, type = user.opcode, user.operands, user.type
        self.copies = [user.insert_before(opcode, *operands, type=type) for _ in self._cases]
        # A loop's header cannot head a selection too.
        return [*[self._head] * self._is_in_loop_header, *self.copies]

    def _connect(self) -> Block:
        """Return the head of the switch."""
        user, copies = self._user, self.copies
        head, *arms, merge = filter(None, (one.block for one in (self._head, *copies, user)))
        self._head.erase()
        for arm in arms:
            end_with(arm, "OpBranch", merge)
        cases = zip(self._cases[1:], arms[1:], strict=True)
        switch(head, self._choice, cases, default=arms[0], merge=merge)
        for copy in copies if user.type else ():
            copy.copy_annotations(user)
        if (type := user.type) and type.kind != "Void":
            entries = [operand for pair in zip(copies, arms, strict=True) for operand in pair]
            self._phi = merge.prepend("OpPhi", *entries, type=type)
            self._phi.copy_annotations(user, value_only=True)
        return head

    def finish(self) -> None:
        """Remove the instruction. Until then, new code may use it as an index or a choice."""
        if self._phi:
            self._user.replace_uses(self._phi)
        self._user.erase()


def branch(module: Module, forks: Sequence[Fork]) -> None:
    """Make the switches, all at once, since a split takes time for the whole of its function.

    Splitting a row of copies gives each arm the line and the debug scope of the original.
    """
    if forks:
        SplitBlocks(instructions=[one for fork in forks for one in fork._lay_out()]).apply(module)
    loops = set()
    for fork in forks:
        head = fork._connect()
        if (loop := fork._one_block_loop) and loop not in loops:
            loops.add(loop)
            _continue_at(loop, head)


def _continue_at(loop: Block, target: Block) -> None:
    """A loop that was one block now continues at its last piece, which may merge a switch."""
    for found in loop.instructions:
        if found.opcode == "OpLoopMerge":
            found.set_operand(1, target)
