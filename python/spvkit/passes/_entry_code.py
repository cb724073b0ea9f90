"""Places for code that runs as a function starts or ends."""

from __future__ import annotations

from spvkit.errors import RefusalError
from spvkit.ir import Function, Instruction
from spvkit.passes._code import Code

Cursor = Code


def at_start(function: Function) -> Code:
    """What is written here runs before all else, what was written here earlier included."""
    if (block := function.entry_block) is None:
        raise RefusalError(function.diagnostic("imported-function", "the function has no body"))
    return Code(block.instruction, is_after=True)


def at_returns(function: Function) -> list[Code]:
    """What is written here runs after all else, what was written here earlier included."""
    return [Code(end) for end in function.find("OpReturn")]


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
