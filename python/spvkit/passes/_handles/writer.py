"""Writes arithmetic before an instruction, and the notes that all these passes make."""

from __future__ import annotations

from collections.abc import Sequence

from spvkit.ir import Instruction, Type
from spvkit.ir._operands import Argument
from spvkit.passes._values import scalar_of, type_of


def count_of(value: Instruction) -> int:
    return type_of(value).length or 1


def numbers_of(value: Instruction) -> list[int | float] | None:
    """Return the components of a constant that specialization cannot change."""
    if value.opcode == "OpConstantNull":
        return [0] * count_of(value)
    parts = value.operand_definitions if value.opcode == "OpConstantComposite" else (value,)
    numbers = [number for part in parts if (number := part.constant_value) is not None]
    return numbers if len(numbers) == len(parts) else None


class Writer:
    """Makes instructions, in order, just before one."""

    def __init__(self, before: Instruction) -> None:
        self.module = before.module
        self._before = before

    def emit(self, opcode: str, type: Type, *operands: Argument) -> Instruction:
        return self._before.insert_before(opcode, *operands, type=type)

    def apply(self, opcode: str, first: Instruction, *rest: Argument) -> Instruction:
        """Make an instruction whose result has the type of its first operand."""
        return self.emit(opcode, type_of(first), first, *rest)

    def glsl(self, name: str, *operands: Instruction, type: Type | None = None) -> Instruction:
        library = self.module.declare("OpExtInstImport", "GLSL.std.450")
        return self.emit("OpExtInst", type or type_of(operands[0]), library, name, *operands)

    def integer(self, number: int) -> Instruction:
        return self.module.constant(self.module.int_type(signed=True), number)

    def like(self, value: Instruction, number: float) -> Instruction:
        """Return a scalar constant of the type of a value's components."""
        return self.module.constant(scalar_of(type_of(value)), number)

    def shaped(self, scalar: Type, count: int) -> Type:
        return scalar if count == 1 else self.module.vector_type(scalar, count)

    def component(self, value: Instruction, index: int) -> Instruction:
        type = type_of(value)
        if type.kind != "Vector":
            return value
        return self.emit("OpCompositeExtract", type.part(0), value, index)

    def leading(self, value: Instruction, count: int) -> Instruction:
        """Return the first components of a value."""
        if count_of(value) == count:
            return value
        return self.join([self.component(value, index) for index in range(count)])

    def join(self, parts: Sequence[Instruction]) -> Instruction:
        """Return scalars and vectors as one value."""
        if len(parts) == 1:
            return parts[0]
        type = self.shaped(scalar_of(type_of(parts[0])), sum(map(count_of, parts)))
        return self.emit("OpCompositeConstruct", type, *parts)

    def scale(self, value: Instruction, factor: Instruction) -> Instruction:
        return self.apply(
            "OpFMul" if count_of(value) == 1 else "OpVectorTimesScalar", value, factor
        )

    def as_integers(self, value: Instruction, *, signed: bool = True) -> Instruction:
        """Return integers of any kind as 32-bit ones."""
        type = self.shaped(self.module.int_type(signed=signed), count_of(value))
        if type == value.type:
            return value
        is_resized = scalar_of(type_of(value)).width != 32
        return self.emit("OpSConvert" if is_resized else "OpBitcast", type, value)

    def as_floats(self, integers: Instruction) -> Instruction:
        type = self.shaped(self.module.float_type(), count_of(integers))
        return self.emit("OpConvertSToF", type, self.as_integers(integers))
