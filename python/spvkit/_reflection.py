"""What a module asks of its host, as the core's model finds it."""

from __future__ import annotations

from collections.abc import Iterator
from operator import itemgetter
from typing import NamedTuple

from spvkit import _native
from spvkit.ir import EntryPoint, Instruction, Module, Type
from spvkit.rewrite import type_of

PUSH_CONSTANTS = "push constants"
STORAGE_BUFFER = "storage buffer"
UNIFORM_BUFFER = "uniform buffer"
BLOCKS = (STORAGE_BUFFER, UNIFORM_BUFFER, PUSH_CONSTANTS, "shader record")


class Resource(NamedTuple):
    variable: Instruction
    type: Type
    """Of one element, if it is a descriptor array."""
    name: str
    kind: str
    place: tuple[int, int] | None
    """Its set and binding."""
    counts: list[int | None]
    """The lengths of the descriptor arrays around it, where they are fixed."""
    access: str | None
    """What a storage resource's decorations allow."""
    padded_size: int | None
    """The bytes of a block with one element in its runtime array."""


class Constant(NamedTuple):
    spec_id: int
    name: str | None
    type: Type
    default: bool | int | float


class Reflection:
    """Of a module as it is now, with its specialization constants at their defaults."""

    def __init__(self, module: Module) -> None:
        self.module = module
        interfaces, resources, self._constants = _native.reflect(module._handle)
        self.interfaces = dict(zip(module.entry_points, interfaces, strict=True))
        declared = (
            Resource(Instruction(module, variable), Type(module, element), *facts)
            for variable, element, facts in resources
        )
        # OpenCL's constants, and the handles of a descriptor heap, are bound to nothing.
        self.resources = [one for one in declared if one.place or one.kind in BLOCKS]

    def resources_of(self, entry: EntryPoint) -> list[Resource]:
        """Return those that an entry point uses, as Vulkan counts them."""
        named = self.interfaces[entry]["named"]
        return [one for one in self.resources if one.variable.id in named]

    def constants(self) -> Iterator[Constant]:
        for spec_id, slot in sorted(self._constants, key=itemgetter(0)):
            constant = Instruction(self.module, slot)
            [default] = constant.operands or [constant.opcode == "OpSpecConstantTrue"]
            assert not isinstance(default, str)
            yield Constant(spec_id, constant.name, type_of(constant), default)
