"""The types of values, and the pointers that are made from a variable."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from spvkit.errors import RefusalError
from spvkit.ir import Instruction, Module, Type
from spvkit.passes._notes import refusal

CHAINS = ("OpAccessChain", "OpInBoundsAccessChain")
OFFSET_CHAINS = ("OpPtrAccessChain", "OpInBoundsPtrAccessChain")
"""The chains whose first index steps from one array element to another."""
STEPS = (*CHAINS, "OpCopyObject")
"""The instructions that make one pointer from another."""
DERIVING = (*STEPS, *OFFSET_CHAINS)
COMPARISONS = ("OpPtrEqual", "OpPtrNotEqual", "OpPtrDiff")


def unexpected(instruction: Instruction, why: str) -> RefusalError:
    return refusal(instruction, "unexpected-instruction", why)


def type_of(value: Instruction) -> Type:
    if (type := value.type) is None:
        raise unexpected(value, "it is used as a value, and has no type")
    return type


def pointee_of(pointer: Instruction) -> Type:
    if (type := type_of(pointer)).kind != "Pointer" or (pointee := type.element) is None:
        raise unexpected(pointer, "it is not a pointer with a type to point at")
    return pointee


def part_type(type: Type, path: Iterable[int]) -> Type:
    for index in path:
        type = type.part(index)
    return type


def scalar_of(type: Type) -> Type:
    return type.part(0) if type.kind == "Vector" else type


def origin(pointer: Instruction) -> tuple[Instruction, list[Instruction]]:
    """Return what a pointer starts from, usually a variable, and the indices that lead on."""
    indices: list[Instruction] = []
    seen = set()
    while pointer.opcode in STEPS and pointer not in seen:
        seen.add(pointer)
        pointer, *steps = pointer.operand_definitions
        indices[:0] = steps
    return pointer, indices


def pointers_into(variable: Instruction) -> Iterator[tuple[Instruction, list[Instruction]]]:
    """Yield the variable and each pointer made from it, each with its other users."""
    pointers, seen = [variable], {variable}
    for pointer in pointers:
        others = []
        for user in pointer.users:
            if user.opcode not in STEPS:
                others.append(user)
            elif user not in seen:
                seen.add(user)
                pointers.append(user)
        yield pointer, others


def accesses(variable: Instruction) -> Iterator[tuple[Instruction, Instruction]]:
    """Yield each pointer into a variable with each user that does not just derive another."""
    return ((pointer, user) for pointer, users in pointers_into(variable) for user in users)


def shaped(scalar: Type, count: int) -> Type:
    return scalar if count == 1 else scalar.module.vector_type(scalar, count)


def shaped_like(scalar: Type, like: Type) -> Type:
    return shaped(scalar, like.length or 1) if like.kind == "Vector" else scalar


def unsigned(module: Module, number: int) -> Instruction:
    """Return a constant of the 32-bit unsigned type."""
    return module.declare("OpConstant", number, type=module.int_type())
