"""Runs an instruction in one arm of a switch for each place that its operand may stand for."""

from __future__ import annotations

from collections.abc import Sequence

from spvkit.ir import Instruction
from spvkit.rewrite import Builder, fits_phi, refusal


def obstacle(user: Instruction) -> str | None:
    """Say why an instruction that is not convergent still cannot go in the arms of a switch."""
    block, type = user.block, user.type
    if block is None or user == block.terminator:
        return "ends its block"
    if type and type.kind != "Void" and not fits_phi(type):
        return "has a result that no phi can carry"
    return None


class Fork:
    """A switch before an instruction, with a copy of that in the arm of each case."""

    def __init__(self, user: Instruction, choice: Instruction, cases: Sequence[int]) -> None:
        if user.block is None:
            raise refusal(user, "ambiguous-pointer", "it is outside any block")
        self.copies: list[Instruction] = []
        self._user, self._phi = user, None
        code, type = Builder(user), user.type
        with code.switch(choice):
            for case in cases:
                with code.case(case) if self.copies else code.default():
                    self.copies.append(code.add(user.opcode, *user.operands, type=type))
        for copy in self.copies if type else ():
            copy.copy_annotations(user)
        if type and type.kind != "Void":
            self._phi = code.phi(*self.copies).copy_annotations(user, value_only=True)

    def finish(self) -> None:
        """Remove the instruction. Until then, new code may use it as an index or a choice."""
        if self._phi:
            self._user.replace_uses(self._phi)
        self._user.erase()
