"""The parts of a helper function that copies an array: its arguments and its variable."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace

from spvkit.ir import Function, Instruction, Module, Type
from spvkit.rewrite._builder import Builder
from spvkit.rewrite._graphs import walk
from spvkit.rewrite._operations import Index
from spvkit.rewrite._retyping.memory_operands import MemoryOperands
from spvkit.rewrite._retyping.shapes import Place
from spvkit.rewrite._values import innermost, type_of, type_parts

_LAST_VERSION_WITH_LAID_OUT_LOCALS = (1, 4)


@dataclass(frozen=True, slots=True)
class Side:
    """A place that is read or written, and how."""

    place: Place
    memory: MemoryOperands

    def step(self, index: Index, code: Builder) -> Side:
        distance = self.place.shape.layout.distance_to(index if isinstance(index, int) else 1)
        return Side(self.place.step(index, code), self.memory.moved(distance))

    @property
    def _parts(self) -> tuple[Index, ...]:
        return self.place.base, self.place.pending, *self.place.indices

    @property
    def locals(self) -> list[Instruction]:
        """What a helper must be given to find the place."""
        return [part for part in self._parts if isinstance(part, Instruction) and part.function]

    @property
    def pattern(self) -> Hashable:
        """All that a helper knows of it."""
        types: dict[Index, Type] = {part: type_of(part) for part in self.locals}
        parts = tuple(types.get(part, part) for part in self._parts)
        return parts, self.place.shape, self.place.is_non_uniform, self.memory

    def inside(self, parameters: Iterator[Instruction]) -> Side:
        """Return it as a helper sees it, with parameters for its `locals`."""
        place = self.place

        def local(part: Instruction) -> Instruction:
            if not part.function:
                return part
            parameter = next(parameters)
            if type_of(part).storage_class == "PhysicalStorageBuffer":
                parameter.decorate("Aliased")
            return parameter.decorate("NonUniform") if place.is_non_uniform else parameter

        def index(part: Index) -> Index:
            return part if isinstance(part, int) else local(part)

        base, pending = local(place.base), index(place.pending)
        indices = tuple(map(index, place.indices))
        return Side(replace(place, base=base, pending=pending, indices=indices), self.memory)


@dataclass(frozen=True, slots=True)
class Local:
    """A variable for values of the array type `outer`. It holds them as the like type `inner`."""

    variable: Instruction
    outer: Type
    inner: Type

    def read(self, code: Builder, index: Instruction | None = None) -> Instruction:
        pointer, outer, inner = self._part(code, index)
        return converted(code.add("OpLoad", pointer, type=inner), outer, code)

    def write(self, value: Instruction, code: Builder, index: Instruction | None = None) -> None:
        pointer, _, inner = self._part(code, index)
        code.add("OpStore", pointer, converted(value, inner, code))

    def _part(self, code: Builder, index: Instruction | None) -> tuple[Instruction, Type, Type]:
        if index is None:
            return self.variable, self.outer, self.inner
        element = self.inner.part(0)
        return code.chain(self.variable, element, index), self.outer.part(0), element


def converted(value: Instruction, type: Type, code: Builder) -> Instruction:
    return value if type_of(value) == type else code.add("OpCopyLogical", value, type=type)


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
            self._plain[type] = (
                self._copy(type) if any(map(_has_layout, walk([type], type_parts))) else type
            )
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
