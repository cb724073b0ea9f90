"""Arithmetic on coordinates and sizes, which are vectors or, with one component, scalars."""

from __future__ import annotations

from spvkit.ir import Instruction
from spvkit.rewrite import Builder, scalar_of, shaped, type_of


def component_count(value: Instruction) -> int:
    return type_of(value).length or 1


def numbers_of(value: Instruction) -> list[int | float] | None:
    """Return the components of a constant that specialization cannot change."""
    if value.opcode == "OpConstantNull":
        return [0] * component_count(value)
    parts = value.operand_definitions if value.opcode == "OpConstantComposite" else (value,)
    numbers = [number for part in parts if (number := part.constant_value) is not None]
    return numbers if len(numbers) == len(parts) else None


class VectorCode(Builder):
    def integer(self, number: int) -> Instruction:
        return self.module.constant(self.module.int_type(signed=True), number)

    def like(self, value: Instruction, number: float) -> Instruction:
        """Return a scalar constant of the type of a value's components."""
        return self.module.constant(scalar_of(type_of(value)), number)

    def leading(self, value: Instruction, count: int) -> Instruction:
        """Return the first components of a value."""
        if component_count(value) == count:
            return value
        return self.join(*[self.component(value, index) for index in range(count)])

    def scale(self, value: Instruction, factor: Instruction) -> Instruction:
        return self.binary(
            "OpFMul" if component_count(value) == 1 else "OpVectorTimesScalar", value, factor
        )

    def as_integers(self, value: Instruction, *, signed: bool = True) -> Instruction:
        """Return integers of any kind as 32-bit ones."""
        type = shaped(self.module.int_type(signed=signed), component_count(value))
        return self.convert(value, type, signed=True)

    def as_floats(self, integers: Instruction) -> Instruction:
        type = shaped(self.module.float_type(), component_count(integers))
        return self.add("OpConvertSToF", self.as_integers(integers), type=type)
