"""Writes the instructions that take another's place."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from spvkit.ir import Form, Instruction, Module, Type
from spvkit.passes._values import scalar_of, type_of, unexpected

Value = Instruction | int | float
"""A number stands for a constant of the type of the operand beside it."""

_CONTRACTIBLE = {"OpFAdd", "OpFSub", "OpFMul", "OpVectorTimesScalar"}


class Code:
    """Each method writes before `site`. Operations apply to scalars and vectors alike."""

    def __init__(self, site: Instruction) -> None:
        self.site = site
        self.module = site.module

    @property
    def result_type(self) -> Type:
        return type_of(self.site)

    def op(self, opcode: str, type: Type, *operands: Instruction | int | str) -> Instruction:
        made = self.site.insert_before(opcode, *operands, type=type)
        if opcode in _CONTRACTIBLE and "NoContraction" in self.site.decorations:
            made.decorate("NoContraction")
        return made

    def glsl(self, name: str, type: Type, *operands: Instruction) -> Instruction:
        imported = self.module.declare("OpExtInstImport", "GLSL.std.450")
        return self.op("OpExtInst", type, imported, name, *operands)

    def binary(self, opcode: str, left: Instruction, right: Value) -> Instruction:
        type = type_of(left)
        return self.op(opcode, type, left, self._typed(right, type))

    def compare(self, opcode: str, left: Instruction, right: Value) -> Instruction:
        type = type_of(left)
        result = self.shaped(self.module.get_type("Bool"), type)
        return self.op(opcode, result, left, self._typed(right, type))

    def select(self, test: Instruction, yes: Value, no: Value, type: Type) -> Instruction:
        # A scalar condition may choose between vectors only from SPIR-V 1.4.
        if type.kind == "Vector" and (condition := type_of(test)).kind == "Bool":
            test = self.construct(self.shaped(condition, type), *[test] * count_of(type))
        return self.op("OpSelect", type, test, self._typed(yes, type), self._typed(no, type))

    def either(self, left: Instruction, right: Instruction) -> Instruction:
        type = type_of(left)
        if type.kind == "Bool":
            return self.op("OpLogicalOr", type, left, right)
        return self.select(left, True, right, type)

    def construct(self, type: Type, *parts: Instruction) -> Instruction:
        return self.op("OpCompositeConstruct", type, *parts)

    def extract(self, composite: Instruction, index: int) -> Instruction:
        return self.op("OpCompositeExtract", type_of(composite).part(index), composite, index)

    def components(self, value: Instruction) -> list[Instruction]:
        type = type_of(value)
        if type.kind != "Vector":
            return [value]
        return [self.extract(value, index) for index in range(count_of(type))]

    def bitcast(self, value: Instruction, type: Type) -> Instruction:
        return value if type_of(value) == type else self.op("OpBitcast", type, value)

    def convert(self, value: Instruction, type: Type) -> Instruction:
        """Give floats another width."""
        return value if type_of(value) == type else self.op("OpFConvert", type, value)

    def with_sign(self, value: Instruction, signed: bool) -> Instruction:
        return self.bitcast(value, self.integers(type_of(value), signed))

    def single(self, value: Instruction) -> Instruction:
        """Return floats of at most 32 bits as 32-bit ones, which is exact."""
        return self.convert(value, self.shaped(self.module.float_type(), type_of(value)))

    def bits(self, value: Instruction) -> Instruction:
        """Return the bits of `single(value)`."""
        return self.with_sign(self.single(value), False)

    def from_bits(self, bits: Instruction, type: Type) -> Instruction:
        singles = self.bitcast(bits, self.shaped(self.module.float_type(), type))
        return self.convert(singles, type)

    def integers(self, like: Type, signed: bool) -> Type:
        """Return the integer type with as many components and bits as a type has."""
        return self.shaped(self.module.int_type(scalar_of(like).width or 32, signed), like)

    def shaped(self, scalar: Type, like: Type) -> Type:
        return self.module.vector_type(scalar, count_of(like)) if like.kind == "Vector" else scalar

    def _typed(self, value: Value, type: Type) -> Instruction:
        return value if isinstance(value, Instruction) else self.module.constant(type, value)


Rule = Callable[..., Instruction]
"""Given a `Code` and the operands that are ids, it returns a new instruction for the result."""


def expand(module: Module, rules: Mapping[str, Rule], test: Callable[[Form], object] = bool) -> int:
    """Replace each instruction that has a rule and passes the test. Return how many there were."""
    sites = module.find_where(test, *rules)
    for site, form in sites:
        substitute(site, rules[form.name](Code(site), *arguments_of(site)))
    return len(sites)


def substitute(old: Instruction, new: Instruction) -> None:
    new.copy_annotations(old, value_only=True)
    new.name = old.name
    old.replace_uses(new)
    old.erase()


def arguments_of(site: Instruction) -> tuple[Instruction, ...]:
    return site.operand_definitions[site.opcode == "OpExtInst" :]


def count_of(type: Type) -> int:
    """Return the number of parts in a composite."""
    count = len(type.members) if type.kind == "Struct" else type.length
    if count is None:
        raise unexpected(type.instruction, "its parts are needed, and their number is not fixed")
    return count
