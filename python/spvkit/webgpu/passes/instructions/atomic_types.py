from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from spvkit.ir import Instruction, Module, Type
from spvkit.rewrite import (
    ATOMICS,
    DIRECT_HINT,
    JOINS,
    OFFSET_CHAINS,
    STEPS,
    AccessPaths,
    Pass,
    pointee_of,
    type_of,
    unexpected,
)
from spvkit.webgpu.passes.instructions.atomics import split_access
from spvkit.webgpu.passes.instructions.expansion import Expansion, integers_like, substitute
from spvkit.webgpu.refusals import inexpressible

Path = tuple[int, ...]
"""The way to a part of a variable. All elements of an array or a vector are at 0."""

_HINTS = {
    "OpCopyMemory": "run simplify-memory-access first",
    **dict.fromkeys((*JOINS, *OFFSET_CHAINS, "OpFunctionCall"), DIRECT_HINT),
}
_SIGNS = {f"OpAtomic{sign}{end}": sign == "S" for sign in "SU" for end in ("Min", "Max")}


@dataclass(frozen=True)
class RetypeAtomics(Pass):
    """Make vectors with an atomic component arrays, and sign atomics as their min and max do."""

    wakes_on = ATOMICS

    def apply(self, module: Module) -> None:
        groups: defaultdict[Instruction, list[Instruction]] = defaultdict(list)
        origins = AccessPaths()
        for site in module.find(*ATOMICS):
            groups[origins.of(site.operand_definition(0)).root].append(site)
        for root, sites in groups.items():
            if root.opcode == "OpVariable" and (leaves := _plan(root, sites, origins)):
                _Retyping(root, leaves).run()


def _follow(type: Type, indices: Iterable[Instruction | int]) -> tuple[Path, list[Type]]:
    """Return the path that indices take, and the type before and after each step."""
    path, types = [], [type]
    for index in indices:
        number = index if isinstance(index, int) else int(index.constant_value or 0)
        path.append(number if types[-1].kind == "Struct" else 0)
        types.append(types[-1].part(path[-1]))
    return tuple(path), types


def _plan(
    variable: Instruction, sites: list[Instruction], origins: AccessPaths
) -> dict[Path, Type]:
    """Return the new type of each integer that must change, or whose vector must."""
    leaves: dict[Path, Type] = {}
    signs: dict[Path, bool] = {}
    for site in sites:
        path, types = _follow(pointee_of(variable), origins.of(site.operand_definition(0)).indices)
        if path and types[-2].kind == "Vector":
            leaves.setdefault(path, types[-1])
        if (signed := _SIGNS.get(site.opcode)) is None:
            continue
        if signs.setdefault(path, signed) != signed:
            raise inexpressible(site, "both signed and unsigned min or max on one atomic")
        if types[-1].signed != signed:
            leaves[path] = integers_like(types[-1], signed)
    return leaves


class _Retyping:
    """Gives one variable new types. Values keep the old, so whole accesses go part by part."""

    def __init__(self, variable: Instruction, leaves: dict[Path, Type]) -> None:
        self._variable, self._module = variable, variable.module
        self._root = pointee_of(variable)
        self._storage = str(variable.operands[0])
        self._types = dict(leaves)
        holders = {path[:depth] for path in leaves for depth in range(len(path))}
        for path in sorted(holders, key=lambda path: (-len(path), path)):
            self._types[path] = self._rebuild(path)

    def _rebuild(self, path: Path) -> Type:
        module, old = self._module, _follow(self._root, path)[1][-1]
        if old.kind == "Struct":
            members = [self._types.get((*path, at), one) for at, one in enumerate(old.members)]
            return _like(old, module.add_struct_type(*members))
        element = self._types[(*path, 0)]
        if old.kind == "Vector":
            is_laid_out = self._storage != "Workgroup" or "Block" in self._root.decorations
            stride = (element.width or 32) // 8 if is_laid_out else None
            return module.array_type(element, old.length, stride=stride)
        rest = old.instruction.operands[1:]
        return module.add(f"OpType{old.kind}", element, *rest).as_type().copy_annotations(old)

    def run(self) -> None:
        if self._variable.operands[1:]:
            raise unexpected(self._variable, "a variable with atomics cannot have an initializer")
        for pointer, path in self._pointers():
            for user in pointer.users:
                if user.opcode in ("OpLoad", "OpStore") and pointee_of(pointer).kind != "Int":
                    self._split(user, path)
        outdated = []
        # The variable keeps its id, by which the report knows it.
        for pointer, path in self._pointers():
            outdated.append(type_of(pointer))
            self._retype(pointer, path)
        self._module.prune(*outdated)

    def _pointers(self) -> list[tuple[Instruction, Path]]:
        """Return the pointers to what changes, the variable first."""
        found: list[tuple[Instruction, Path]] = [(self._variable, ())]
        for pointer, path in found:
            for user in pointer.users:
                if user.opcode in STEPS:
                    inner = path + _follow(pointee_of(pointer), user.operand_definitions[1:])[0]
                    found += [(user, inner)] * (inner in self._types)
        return found

    def _split(self, access: Instruction, path: Path) -> None:
        def is_whole(type: Type, inner: Path) -> bool:
            return type.kind == "Int" or _follow(self._root, path + inner)[0] not in self._types

        split_access(access, is_whole)

    def _retype(self, pointer: Instruction, path: Path) -> None:
        self._adapt_users(pointer, path)
        pointer.type = self._module.pointer_type(self._storage, self._types[path])

    def _adapt_users(self, pointer: Instruction, path: Path) -> None:
        type = self._types[path]
        for user in pointer.users:
            if user.opcode in ("OpLoad", "OpStore", *ATOMICS):
                if type != pointee_of(pointer):
                    _change_sign(user, type)
            elif user.opcode not in (*STEPS, "OpArrayLength"):
                message = f"the type behind %{pointer.id} must change for its atomics"
                raise unexpected(user, message, _HINTS.get(user.opcode))


def _like(old: Type, new: Type) -> Type:
    described = zip(old.member_names, old.member_decorations, strict=True)
    for member, (name, decorations) in enumerate(described):
        new.set_member_name(member, name)
        for decoration, parameters in decorations.items():
            new.decorate(decoration, *parameters, member=member)
    return new.copy_annotations(old)


def _change_sign(access: Instruction, type: Type) -> None:
    code = Expansion(access)
    # The values come after the pointer, and after the scope and semantics.
    first = {"OpStore": 1, "OpAtomicCompareExchange": 4}.get(access.opcode, 3)
    last = {"OpStore": 2, "OpLoad": 0}.get(access.opcode, len(access.operands))
    for position in range(first, last):
        access.set_operand(position, code.bitcast(access.operand_definition(position), type))
    if old := access.type:
        result = access.insert_before(access.opcode, *access.operands, type=type)
        substitute(access, code.bitcast(result, old))
