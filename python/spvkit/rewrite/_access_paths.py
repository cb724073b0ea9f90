"""The instructions that work on pointers, and walks along them."""

from __future__ import annotations

from collections.abc import Iterator

from spvkit.ir import Instruction

CHAINS = ("OpAccessChain", "OpInBoundsAccessChain")
OFFSET_CHAINS = ("OpPtrAccessChain", "OpInBoundsPtrAccessChain")
"""The chains whose first index steps from one array element to another."""
STEPS = (*CHAINS, "OpCopyObject")
"""The instructions that make one pointer from another."""
DERIVING = (*STEPS, *OFFSET_CHAINS)
JOINS = ("OpPhi", "OpSelect")
COMPARISONS = ("OpPtrEqual", "OpPtrNotEqual", "OpPtrDiff")
_ATOMICS = "Load Store Exchange CompareExchange IIncrement IDecrement IAdd ISub And Or Xor"
ATOMICS = tuple(f"OpAtomic{name}" for name in f"{_ATOMICS} SMin UMin SMax UMax".split())
"""Those on integers."""
DIRECT_HINT = "run direct-variable-access first"
DIRECT_HANDLES_HINT = "run direct-variable-access:handles=true first"


class Origins:
    """Follows pointers back, and takes each step only once however many pointers share it."""

    def __init__(self) -> None:
        self._known: dict[Instruction, tuple[Instruction, tuple[Instruction, ...]]] = {}

    def of(self, pointer: Instruction) -> tuple[Instruction, tuple[Instruction, ...]]:
        """Return what a pointer starts from, usually a variable, and the indices that lead on."""
        steps: dict[Instruction, list[Instruction]] = {}
        while pointer not in self._known and pointer.opcode in STEPS and pointer not in steps:
            base, *steps[pointer] = pointer.operand_definitions
            pointer = base
        root, indices = self._known.get(pointer, (pointer, ()))
        for step, more in reversed(steps.items()):
            indices = (*indices, *more)
            self._known[step] = root, indices
        return root, indices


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
