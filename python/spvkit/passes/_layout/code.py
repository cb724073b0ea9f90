"""Writes instructions, and reads the operands that the layout passes care about."""

from __future__ import annotations

from dataclasses import dataclass
from math import gcd
from typing import TypeAlias

from spvkit.ir import Function, Id, Instruction, Type
from spvkit.passes._notes import refusal
from spvkit.passes._values import OFFSET_CHAINS, STEPS, type_of

Index: TypeAlias = int | Instruction

DERIVING = (*STEPS, *OFFSET_CHAINS)

_FLAGS_WITH_PARAMETER = ("Aligned", "MakePointer", "AliasScope", "NoAlias")


def pointee(pointer_type: Type) -> Type:
    if pointer_type.kind != "Pointer" or (target := pointer_type.element) is None:
        message = "this is used as a pointer type, and is not one"
        raise refusal(pointer_type, "unexpected-instruction", message)
    return target


def as_index(value: Instruction) -> Index:
    number = value.constant_value
    return number if isinstance(number, int) and 0 <= number < 2**31 else value


class Code:
    """Writes instructions before an anchor."""

    def __init__(self, anchor: Instruction) -> None:
        self.anchor = anchor
        self.module = anchor.module

    def emit(
        self, opcode: str, *operands: Instruction | Function | int | str, type: Type | None = None
    ) -> Instruction:
        return self.anchor.insert_before(opcode, *operands, type=type)

    def value(self, index: Index) -> Instruction:
        if isinstance(index, int):
            return self.module.declare("OpConstant", index % 2**32, type=self.module.int_type())
        return index

    def word(self, index: Index) -> Instruction:
        """Return an index as an unsigned 32-bit value."""
        value, uint = self.value(index), self.module.int_type()
        if (type := type_of(value)) == uint:
            return value
        return self.emit("OpBitcast" if type.width == 32 else "OpUConvert", value, type=uint)

    def scaled_sum(self, start: Index, index: Index, scale: int) -> Index:
        if isinstance(index, int):
            index *= scale
        elif scale != 1:
            index = self.arithmetic("OpIMul", index, scale)
        if isinstance(start, int) and isinstance(index, int):
            return start + index
        return index if start == 0 else self.arithmetic("OpIAdd", start, index)

    def arithmetic(self, opcode: str, left: Index, right: Index) -> Instruction:
        return self.emit(opcode, self.word(left), self.word(right), type=self.module.int_type())


@dataclass(frozen=True, slots=True)
class MemoryOperands:
    """The flags of a load or store, each with its parameter if it has one."""

    flags: tuple[tuple[str, int | None], ...] = ()

    @classmethod
    def read(cls, access: Instruction, start: int) -> list[MemoryOperands]:
        """Return each set from this operand on: none, one, or for a copy up to two."""
        sets, rest = [], iter(access.operands[start:])
        for mask in rest:
            if not isinstance(mask, str):
                raise refusal(access, "unknown-instruction", "a memory operand is unknown")
            flags = []
            for flag in mask.split("|"):
                parameter = next(rest) if flag.startswith(_FLAGS_WITH_PARAMETER) else None
                flags.append((flag, parameter if isinstance(parameter, int | Id) else None))
            sets.append(cls(tuple(flags)))
        return sets

    @classmethod
    def of(cls, access: Instruction) -> MemoryOperands:
        return (cls.read(access, 1 if access.opcode == "OpLoad" else 2) or [cls()])[0]

    def moved(self, distance: int | None) -> MemoryOperands:
        """Return them for a part that lies some multiple of `distance` bytes further on."""
        if not (distance and self.flags):
            return self
        return MemoryOperands(
            tuple(
                (flag, gcd(parameter or 0, distance) if flag == "Aligned" else parameter)
                for flag, parameter in self.flags
            )
        )

    def without(self, prefix: str) -> MemoryOperands:
        return MemoryOperands(tuple(one for one in self.flags if not one[0].startswith(prefix)))

    @property
    def operands(self) -> tuple[int | str, ...]:
        if not self.flags:
            return ()
        parameters = [parameter for _, parameter in self.flags if parameter is not None]
        return ("|".join(flag for flag, _ in self.flags), *parameters)
