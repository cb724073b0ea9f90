"""Finds a load and a store that together only copy a large value from one place to another.

Done element by element, such a copy needs no temporary of the value's size.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import accumulate

from spvkit.ir import Block, Instruction, Module
from spvkit.rewrite._access_paths import CHAINS, AccessPath, AccessPaths
from spvkit.rewrite._operations import as_index
from spvkit.rewrite._retyping.inference import ShapeInference
from spvkit.rewrite._retyping.memory_operands import MemoryOperands
from spvkit.rewrite._retyping.shapes import Place, Same
from spvkit.rewrite._values import type_of

_VALUE_COPIES = ("OpCopyLogical", "OpCopyObject")
_NO_WRITES = (
    *(*CHAINS, *_VALUE_COPIES, "OpLoad", "OpLine", "OpNoLine"),
    *("OpIAdd", "OpISub", "OpIMul", "OpBitcast"),
)
_PLAIN_FLAGS = ("None", "Aligned", "Nontemporal")


@dataclass(frozen=True, slots=True)
class Copy:
    steps: tuple[Instruction, ...]
    """The load, whatever passes its value on, and the store."""

    @property
    def load(self) -> Instruction:
        return self.steps[0]

    @property
    def store(self) -> Instruction:
        return self.steps[-1]


def find_copies(module: Module, inference: ShapeInference) -> list[Copy]:
    pointers = {pointer: None for pointer, shape in inference.shapes.items() if shape._has_loop}
    # Places of like types overlap wholly or not at all, unless they are aliases.
    if not pointers or module.decorated("Aliased"):
        return []
    loads = dict.fromkeys(_origin(user) for pointer in pointers for user in pointer.users)
    epochs: dict[Block, dict[Instruction, int]] = {}
    copies, paths = [], AccessPaths()
    for load in loads:
        if not (load and (copy := _from_load(load)) and (block := load.block)):
            continue
        ends = load.operand_definition(0), copy.store.operand_definition(0)
        if pointers.keys().isdisjoint(ends):
            continue
        if block not in epochs:
            epochs[block] = _epochs(block)
        is_undisturbed = epochs[block].get(copy.store) == epochs[block][load]
        if is_undisturbed and all(_is_plain(one, inference, paths) for one in (load, copy.store)):
            copies.append(copy)
    return copies


def untraced_place(path: AccessPath) -> Place:
    indices = tuple(map(as_index, path.indices))
    return Place(path.root, Same(path.type.layout), indices, is_non_uniform=path.is_non_uniform)


def _origin(access: Instruction) -> Instruction | None:
    """Return the load itself, or the one whose value a store takes."""
    value = access.operand_definition(1) if access.opcode == "OpStore" else access
    value = value.operand_definition(0) if value.opcode in _VALUE_COPIES else value
    return value if value.opcode == "OpLoad" else None


def _from_load(load: Instruction) -> Copy | None:
    steps = [load]
    while len(steps) < 3 and len(users := steps[-1].users) == 1:
        steps.append(users[0])
        if users[0].opcode not in _VALUE_COPIES:
            break
    return Copy(tuple(steps)) if steps[-1].opcode == "OpStore" else None


def _epochs(block: Block) -> dict[Instruction, int]:
    """Count, for each instruction, those before it that might write or synchronize."""
    instructions = block.instructions
    counts = accumulate((one.opcode not in _NO_WRITES for one in instructions), initial=0)
    return dict(zip(instructions, counts, strict=False))


def _is_plain(access: Instruction, inference: ShapeInference, paths: AccessPaths) -> bool:
    pointer, flags = access.operand_definition(0), MemoryOperands.of(access).flags
    if type_of(pointer).storage_class == "PhysicalStorageBuffer":
        return False
    if pointer in inference.shapes:
        return all(flag in _PLAIN_FLAGS for flag, _ in flags)
    return not flags and paths.of(pointer).root.opcode == "OpVariable"
