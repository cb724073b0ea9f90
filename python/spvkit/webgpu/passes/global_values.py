"""Finds the users of constants and global variables, and turns initializers into stores."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from spvkit.ir import EntryPoint, Function, Instruction, Module
from spvkit.rewrite import Builder


def users_by_function(
    constants: Iterable[Instruction],
) -> dict[Function, dict[Instruction, list[Instruction]]]:
    """Return, for each function, the constants that it uses and their users there."""
    found: dict[Function, dict[Instruction, list[Instruction]]] = {}
    for constant in constants:
        for user in constant.users:
            if function := user.function:
                found.setdefault(function, {}).setdefault(constant, []).append(user)
    return found


def entry_points_by_variable(module: Module) -> dict[Instruction, list[EntryPoint]]:
    """Return the entry points that list each variable."""
    found: dict[Instruction, list[EntryPoint]] = {}
    for entry in module.entry_points:
        for variable in dict.fromkeys(entry.interface):
            found.setdefault(variable, []).append(entry)
    return found


def store_initializers(module: Module, variables: Sequence[Instruction]) -> None:
    """Replace each variable's initializer with a store, at the start of its life."""
    if not variables:
        return
    entries, listing = module.entry_points, entry_points_by_variable(module)
    for variable in variables:
        storage_class, initializer = variable.operands[0], variable.operand_definition(1)
        if function := variable.function:
            functions = [function]
        else:
            starting = entries if storage_class == "Private" else listing.get(variable, ())
            functions = [entry.function for entry in starting]
        for function in dict.fromkeys(functions):
            Builder.at_start(function).store(initializer, variable)
        variable.replace("OpVariable", storage_class)


def initialized_by(constants: Iterable[Instruction]) -> list[Instruction]:
    return [user for one in constants for user in one.users if user.opcode == "OpVariable"]
