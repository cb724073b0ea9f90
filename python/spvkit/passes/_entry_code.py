"""Places for code that runs as a function starts or ends."""

from __future__ import annotations

from spvkit.errors import RefusalError
from spvkit.ir import Function, Instruction, Type
from spvkit.ir._operands import Argument
from spvkit.passes._values import part_type, pointee_of, scalar_of, type_of


class Cursor:
    """Writes instructions one after another, each before the same instruction or after the last."""

    def __init__(self, anchor: Instruction, *, is_after: bool) -> None:
        self.module = anchor.module
        self._anchor = anchor
        self._is_after = is_after

    def add(self, opcode: str, *operands: Argument, type: Type | None = None) -> Instruction:
        if not self._is_after:
            return self._anchor.insert_before(opcode, *operands, type=type)
        self._anchor = self._anchor.insert_after(opcode, *operands, type=type)
        return self._anchor

    def load(self, variable: Instruction, *path: int) -> Instruction:
        pointer = self._part(variable, path)
        return self.add("OpLoad", pointer, type=pointee_of(pointer))

    def store(self, value: Instruction, variable: Instruction, *path: int) -> None:
        self.add("OpStore", self._part(variable, path), value)

    def convert(self, value: Instruction, type: Type) -> Instruction:
        """Change a number's width or signedness, or those of a vector's components."""
        old, new = scalar_of(type_of(value)), scalar_of(type)
        if old == new:
            return value
        if old.width == new.width:
            return self.add("OpBitcast", value, type=type)
        opcode = "OpFConvert" if new.kind == "Float" else f"Op{'US'[bool(new.signed)]}Convert"
        return self.add(opcode, value, type=type)

    def _part(self, variable: Instruction, path: tuple[int, ...]) -> Instruction:
        if not path:
            return variable
        module, part = self.module, part_type(pointee_of(variable), path)
        indices = [module.constant(module.int_type(), index) for index in path]
        pointer = module.pointer_type(str(type_of(variable).storage_class), part)
        return self.add("OpAccessChain", variable, *indices, type=pointer)


def at_start(function: Function) -> Cursor:
    """What is written here runs before all else, what earlier cursors wrote included."""
    if (block := function.entry_block) is None:
        raise RefusalError(function.diagnostic("imported-function", "the function has no body"))
    return Cursor(block.instruction, is_after=True)


def at_returns(function: Function) -> list[Cursor]:
    """What is written here runs after all else, what earlier cursors wrote included."""
    return [Cursor(end, is_after=False) for end in function.find("OpReturn")]


def store_initializer(variable: Instruction) -> None:
    """Replace a variable's initializer with a store, at the start of its life."""
    storage_class, initializer = variable.operands[0], variable.operand_definition(1)
    if function := variable.function:
        functions = [function]
    else:
        functions = [
            entry.function
            for entry in variable.module.entry_points
            if storage_class == "Private" or variable in entry.interface
        ]
    for function in dict.fromkeys(functions):
        at_start(function).store(initializer, variable)
    variable.replace("OpVariable", storage_class)
