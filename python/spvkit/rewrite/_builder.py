"""Writes instructions at a place. A pass with arithmetic of its own subclasses `Builder`."""

from __future__ import annotations

from typing import TypeAlias

from spvkit.ir import Function, Instruction, Type
from spvkit.rewrite._values import part_type, pointee_of, scalar_of, shaped_like, type_of, unsigned

Argument: TypeAlias = Instruction | Function | int | float | str
Index: TypeAlias = int | Instruction
Value: TypeAlias = Instruction | int | float
"""A number stands for a constant of the type of the operand beside it."""


class Builder:
    """Writes in order, before or after an anchor. Operations take scalars and vectors alike."""

    def __init__(self, anchor: Instruction, *, is_after: bool = False) -> None:
        self.module = anchor.module
        self.anchor = anchor
        self._is_after = is_after

    def add(self, opcode: str, *operands: Argument, type: Type | None = None) -> Instruction:
        """Make an instruction. All other methods write through this one."""
        if not self._is_after:
            return self.anchor.insert_before(opcode, *operands, type=type)
        self.anchor = self.anchor.insert_after(opcode, *operands, type=type)
        return self.anchor

    def binary(self, opcode: str, left: Instruction, right: Value) -> Instruction:
        """The result has the type of the left operand."""
        type = type_of(left)
        return self.add(opcode, left, self._typed(right, type), type=type)

    def compare(self, opcode: str, left: Instruction, right: Value) -> Instruction:
        type = type_of(left)
        result = shaped_like(self.module.get_type("Bool"), type)
        return self.add(opcode, left, self._typed(right, type), type=result)

    def select(self, test: Instruction, yes: Value, no: Value, type: Type) -> Instruction:
        # A scalar condition may choose between vectors only from SPIR-V 1.4.
        if type.kind == "Vector" and (condition := type_of(test)).kind == "Bool":
            test = self.construct(shaped_like(condition, type), *[test] * (type.length or 0))
        return self.add("OpSelect", test, self._typed(yes, type), self._typed(no, type), type=type)

    def glsl(self, name: str, *operands: Instruction, type: Type | None = None) -> Instruction:
        """By default the result has the type of the first operand."""
        imported = self.module.declare("OpExtInstImport", "GLSL.std.450")
        return self.add("OpExtInst", imported, name, *operands, type=type or type_of(operands[0]))

    def construct(self, type: Type, *parts: Instruction) -> Instruction:
        return self.add("OpCompositeConstruct", *parts, type=type)

    def extract(self, composite: Instruction, *path: int) -> Instruction:
        type = part_type(type_of(composite), path)
        return self.add("OpCompositeExtract", composite, *path, type=type)

    def bitcast(self, value: Instruction, type: Type) -> Instruction:
        return value if value.type == type else self.add("OpBitcast", value, type=type)

    def convert(self, value: Instruction, type: Type) -> Instruction:
        """Give numbers another width, or at the same width another type for the same bits."""
        if (old := type_of(value)) == type:
            return value
        old, new = scalar_of(old), scalar_of(type)
        if old.kind == new.kind == "Float":
            return self.add("OpFConvert", value, type=type)
        if old.width == new.width:
            return self.add("OpBitcast", value, type=type)
        return self.add("OpSConvert" if new.signed else "OpUConvert", value, type=type)

    def value(self, index: Index) -> Instruction:
        return unsigned(self.module, index % 2**32) if isinstance(index, int) else index

    def chain(self, base: Instruction, part: Type, *indices: Index) -> Instruction:
        """Return a pointer to the part that the indices select, which is of the type `part`."""
        type = self.module.pointer_type(str(type_of(base).storage_class), part)
        return self.add("OpAccessChain", base, *map(self.value, indices), type=type)

    def load(self, base: Instruction, *path: int) -> Instruction:
        part = part_type(pointee_of(base), path)
        return self.add("OpLoad", self.chain(base, part, *path) if path else base, type=part)

    def store(self, value: Instruction, base: Instruction, *path: int) -> None:
        self.add("OpStore", self.chain(base, type_of(value), *path) if path else base, value)

    def _typed(self, value: Value, type: Type) -> Instruction:
        return value if isinstance(value, Instruction) else self.module.constant(type, value)
