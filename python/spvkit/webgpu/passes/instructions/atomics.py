"""In WebGPU, being atomic is part of a variable's type, and only a whole integer can be."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from spvkit.errors import Diagnostic
from spvkit.ir import Instruction, Module, Type
from spvkit.rewrite import (
    ATOMICS,
    MOST_PARTS,
    Accesses,
    AccessPaths,
    Pass,
    pointee_of,
    type_of,
    type_parts,
    walk,
)
from spvkit.webgpu.facts import difference
from spvkit.webgpu.passes.instructions.composites import assemble, too_many_parts
from spvkit.webgpu.passes.instructions.expansion import Expansion, count_of, substitute

_ORDERING = 0x1E


@dataclass(frozen=True)
class SplitAtomicStructs(Pass):
    """Load and store member by member whatever holds an integer that is used atomically."""

    wakes_on = ATOMICS

    def apply(self, module: Module) -> Iterator[Diagnostic]:
        sites = module.find(*ATOMICS)
        for site in sites:
            if int(site.operand_definition(2).constant_value or 0) & _ORDERING:
                message = "WebGPU's atomics are relaxed: they order no other access to memory"
                yield difference(site, "relaxed-atomics", message)
                break
        paths = AccessPaths()
        for root in dict.fromkeys(paths.of(site.operand_definition(0)).root for site in sites):
            for pointer, user in Accesses(root):
                if user.opcode in ("OpLoad", "OpStore") and _holds_integers(pointee_of(pointer)):
                    split_access(user, lambda type, _: not _holds_integers(type))


def _holds_integers(type: Type) -> bool:
    """naga merges like structs, so any integer in the variable may become atomic."""
    return type.kind != "Int" and any(part.kind == "Int" for part in walk([type], _sized_parts))


def _sized_parts(type: Type) -> tuple[Type, ...]:
    return () if type.kind == "RuntimeArray" else type_parts(type)


def split_access(access: Instruction, is_whole: Callable[[Type, tuple[int, ...]], bool]) -> None:
    """Replace a load or a store with one for each part that may be accessed as a whole."""
    code, pointer = Expansion(access), access.operand_definition(0)

    def load(type: Type, path: tuple[int, ...]) -> Instruction | None:
        return code.load(pointer, *path) if is_whole(type, path) else None

    if access.opcode == "OpLoad":
        substitute(access, assemble(code, code.result_type, load))
        return
    value = access.operand_definition(1)
    pending: list[tuple[Type, tuple[int, ...]]] = [(type_of(value), ())]
    for type, path in pending:
        if is_whole(type, path):
            code.store(code.extract(value, *path), pointer, *path)
        elif len(pending) + count_of(type) > MOST_PARTS:
            raise too_many_parts(access)
        else:
            pending += [(type.part(index), (*path, index)) for index in range(count_of(type))]
    access.erase()
