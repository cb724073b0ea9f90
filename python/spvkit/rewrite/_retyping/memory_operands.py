"""The flags of loads, stores and copies."""

from __future__ import annotations

from dataclasses import dataclass
from math import gcd

from spvkit.ir import Id, Instruction
from spvkit.rewrite._notes import refusal

_FLAGS_WITH_PARAMETER = ("Aligned", "MakePointer", "AliasScope", "NoAlias")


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
        """Return those of an `OpLoad` or an `OpStore`."""
        return (cls.read(access, 1 if access.opcode == "OpLoad" else 2) or [cls()])[0]

    @classmethod
    def of_copy(cls, copy: Instruction) -> tuple[MemoryOperands, MemoryOperands]:
        """Return those for the load and for the store that a copy of memory stands for."""
        sets = cls.read(copy, 3 if copy.opcode == "OpCopyMemorySized" else 2) or [cls()]
        return sets[-1].without("MakePointerAvailable"), sets[0].without("MakePointerVisible")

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
