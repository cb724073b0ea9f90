"""The parts of a helper function that copies an array: its loop, and its local copy."""

from __future__ import annotations

from dataclasses import dataclass

from spvkit.ir import Function, Instruction, Module, Type
from spvkit.passes._layout._code import Code, type_of
from spvkit.passes._layout._memory import closure, innermost, type_parts

_LAST_VERSION_WITH_LAID_OUT_LOCALS = (1, 4)


@dataclass(frozen=True, slots=True)
class CountedLoop:
    index: Instruction
    before: Code
    body: Code
    after: Code
    """Its anchor is the function's `OpReturn`."""


def counted_loop(function: Function, length: Instruction) -> CountedLoop:
    """Fill a new function with a loop from 0 to `length`, which is at least 1."""
    module, uint = function.module, function.module.int_type()
    [entry] = function.blocks
    header, body, latch, merge = (function.add_block() for _ in range(4))
    before = Code(entry.append("OpBranch", header))
    count, zero = before.word(length), before.value(0)
    index = header.append("OpPhi", zero, entry, type=uint)
    is_inside = header.append("OpULessThan", index, count, type=module.get_type("Bool"))
    header.append("OpLoopMerge", merge, latch, "None")
    header.append("OpBranchConditional", is_inside, body, merge)
    following = Code(latch.append("OpBranch", header)).arithmetic("OpIAdd", index, 1)
    index.replace("OpPhi", zero, entry, following, latch)
    inside, after = body.append("OpBranch", latch), merge.append("OpReturn")
    return CountedLoop(index, before, Code(inside), Code(after))


@dataclass(frozen=True, slots=True)
class Local:
    """A variable for values of the array type `outer`. It holds them as the like type `inner`."""

    variable: Instruction
    outer: Type
    inner: Type

    def read(self, code: Code, index: Instruction | None = None) -> Instruction:
        pointer, outer, inner = self._part(code, index)
        return _converted(code.emit("OpLoad", pointer, type=inner), outer, code)

    def write(self, value: Instruction, code: Code, index: Instruction | None = None) -> None:
        pointer, _, inner = self._part(code, index)
        code.emit("OpStore", pointer, _converted(value, inner, code))

    def _part(self, code: Code, index: Instruction | None) -> tuple[Instruction, Type, Type]:
        if index is None:
            return self.variable, self.outer, self.inner
        element = self.inner.part(0)
        type = code.module.pointer_type("Function", element)
        return (
            code.emit("OpAccessChain", self.variable, index, type=type),
            self.outer.part(0),
            element,
        )


def _converted(value: Instruction, type: Type, code: Code) -> Instruction:
    return value if type_of(value) == type else code.emit("OpCopyLogical", value, type=type)


class Scratch:
    """Makes local variables, for which newer SPIR-V forbids types with a layout."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._plain: dict[Type, Type] = {}

    def variable(self, function: Function, array: Type) -> Local:
        is_allowed = self._module.version <= _LAST_VERSION_WITH_LAID_OUT_LOCALS
        inner = array if is_allowed else self._plain_type(array)
        variable = function.add_variable(inner)
        if innermost(array).storage_class == "PhysicalStorageBuffer":
            variable.decorate("AliasedPointer")
        return Local(variable, array, inner)

    def _plain_type(self, type: Type) -> Type:
        if type not in self._plain:
            self._plain[type] = self._copy(type) if any(map(_has_layout, closure([type]))) else type
        return self._plain[type]

    def _copy(self, type: Type) -> Type:
        parts = [self._plain_type(part) for part in type_parts(type)]
        if type.kind == "Struct":
            return self._module.add_struct_type(*parts)
        return self._module.array_type(parts[0], type.instruction.operand_definition(1))


def _has_layout(type: Type) -> bool:
    if type.kind == "Array":
        return "ArrayStride" in type.decorations
    return any("Offset" in decorations for decorations in type.member_decorations)
