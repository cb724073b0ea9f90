"""A buffer's block, and its storage class."""

from __future__ import annotations

from spvkit.ir import Instruction, Type
from spvkit.rewrite import DIRECT_HINT, innermost, pointee_of, pointers_into, refusal

_ACCESSES = ("OpLoad", "OpStore", "OpCopyMemory", "OpArrayLength", "OpExtInst")


def block_of(variable: Instruction) -> Type | None:
    """Return the struct that a variable holds, or holds arrays of."""
    found = innermost(pointee_of(variable))
    return found if found.kind == "Struct" else None


def change_storage_class(variable: Instruction, storage_class: str) -> None:
    module = variable.module
    if storage_class == "StorageBuffer" and module.version < (1, 3):
        module.require_extension("SPV_KHR_storage_buffer_storage_class")
    new_types: dict[Type, Type] = {}
    for pointer, users in list(pointers_into(variable)):
        old = pointer.type
        passed_on = [user for user in users if not _is_access(user)]
        if passed_on or old is None or old.element is None:
            message = f"a pointer into %{variable.id} is passed on, so its class cannot change"
            raise refusal([*passed_on, pointer][0], "pointer-escapes", message, DIRECT_HINT)
        if old not in new_types:
            new_types[old] = module.pointer_type(storage_class, old.element)
        pointer.type = new_types[old]
    variable.set_operand(0, storage_class)
    module.prune(*new_types)


def _is_access(user: Instruction) -> bool:
    return user.opcode in _ACCESSES or user.opcode.startswith("OpAtomic")
