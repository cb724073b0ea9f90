"""Counts the iterations of a loop by running its integer arithmetic."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from typing import NamedTuple

from spvkit.ir import Block, Instruction

_MOST_DEPTH = 16
_ORDERS = {
    "LessThan": operator.lt,
    "LessThanEqual": operator.le,
    "GreaterThan": operator.gt,
    "GreaterThanEqual": operator.ge,
}
_UNSIGNED: dict[str, Callable[..., int]] = {
    "OpCopyObject": operator.pos,
    "OpBitcast": operator.pos,
    "OpLogicalNot": operator.not_,
    "OpIAdd": operator.add,
    "OpISub": operator.sub,
    "OpIMul": operator.mul,
    "OpUDiv": operator.floordiv,
    "OpBitwiseAnd": operator.and_,
    "OpShiftLeftLogical": operator.lshift,
    "OpShiftRightLogical": operator.rshift,
    "OpIEqual": operator.eq,
    "OpINotEqual": operator.ne,
    **{f"OpU{name}": compare for name, compare in _ORDERS.items()},
}
_SIGNED: dict[str, Callable[..., int]] = {
    "OpShiftRightArithmetic": operator.rshift,
    **{f"OpS{name}": compare for name, compare in _ORDERS.items()},
}


class Bits(NamedTuple):
    """An integer, or a Boolean as one bit."""

    unsigned: int
    width: int

    @property
    def signed(self) -> int:
        return self.unsigned - (self.unsigned >> (self.width - 1) << self.width)


class Values:
    """Evaluates what depends only on constants and on some given phis."""

    def __init__(self, given: Mapping[Instruction, Bits] | None = None) -> None:
        self._known: dict[Instruction, Bits | None] = dict(given or {})

    def of(self, value: Instruction, depth: int = 0) -> Bits | None:
        if value not in self._known and depth < _MOST_DEPTH:
            self._known[value] = self._compute(value, depth)
        return self._known.get(value)

    def _compute(self, value: Instruction, depth: int) -> Bits | None:
        if (type := value.type) is None or type.kind not in ("Int", "Bool"):
            return None
        width, opcode = type.width or 1, value.opcode
        if (constant := value.constant_value) is not None:
            return Bits(int(constant) % (1 << width), width)
        if opcode == "OpPhi" and (only := only_value(value)):
            return self.of(only, depth + 1)
        if opcode not in _UNSIGNED and opcode not in _SIGNED:
            return None
        found = [self.of(one, depth + 1) for one in value.operand_definitions]
        operands = [one for one in found if one is not None]
        if len(operands) < len(found) or _is_undefined(opcode, operands[-1].unsigned, width):
            return None
        if opcode in _SIGNED:
            left, right = operands
            amount = right.unsigned if "Shift" in opcode else right.signed
            return Bits(_SIGNED[opcode](left.signed, amount) % (1 << width), width)
        return Bits(_UNSIGNED[opcode](*(one.unsigned for one in operands)) % (1 << width), width)


def _is_undefined(opcode: str, right: int, width: int) -> bool:
    return right >= width if "Shift" in opcode else opcode == "OpUDiv" and right == 0


class Count(NamedTuple):
    tests: int
    """How often the exit test runs, the time that it ends the loop included."""
    counters: list[Instruction]
    """The header's phis that are constants in every iteration."""


def count(
    header: Block, latch: Block, condition: Instruction, ends_on: bool, most: int
) -> Count | None:
    """Count up to `most` runs of an exit test that each iteration makes once."""
    state: dict[Instruction, Bits] = {}
    steps: dict[Instruction, Instruction] = {}
    constants = Values()
    for phi in phis(header):
        entries = incoming(phi)
        steps[phi] = entries.pop(latch.instruction)
        starts = {constants.of(one) for one in entries.values()}
        if len(starts) == 1 and (start := starts.pop()) is not None:
            state[phi] = start
    for tests in range(1, most + 1):
        values = Values(state)
        if (outcome := values.of(condition)) is None:
            break
        if outcome.unsigned == ends_on:
            return Count(tests, list(state))
        state = {phi: bits for phi in state if (bits := values.of(steps[phi])) is not None}
    return None


def phis(block: Block) -> list[Instruction]:
    return [one for one in block.instructions if one.opcode == "OpPhi"]


def only_value(phi: Instruction) -> Instruction | None:
    """Return the value that a phi has on every edge, if there is one."""
    values = set(incoming(phi).values()) - {phi}
    return values.pop() if len(values) == 1 else None


def incoming(phi: Instruction) -> dict[Instruction, Instruction]:
    """Return a phi's values by the labels of their blocks."""
    operands = phi.operand_definitions
    return dict(zip(operands[1::2], operands[::2], strict=True))
