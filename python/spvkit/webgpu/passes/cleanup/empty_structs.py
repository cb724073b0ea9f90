"""Structs with no member."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache

from spvkit.errors import Diagnostic
from spvkit.ir import Instruction, Module
from spvkit.rewrite import Builder, Pass, flood, pointee_of, type_of
from spvkit.webgpu.facts import difference
from spvkit.webgpu.refusals import inexpressible

_BUILDERS = {"OpCompositeConstruct", "OpConstantComposite", "OpSpecConstantComposite"}
_AGGREGATES = ("OpTypeStruct", "OpTypeArray")
_FILLER_BYTES = 4
_MOST_STORES = 4096

_Rooms = dict[object, list[bool]]


@dataclass(frozen=True)
class FillEmptyStructs(Pass):
    """Give each empty struct a member that nothing reads."""

    wakes_on = ("OpTypeStruct",)

    def apply(self, module: Module) -> Iterable[Diagnostic]:
        empty = [struct for struct in module.find("OpTypeStruct") if len(struct.words) == 2]
        rooms = cache(_rooms)
        in_buffers = {struct for struct in empty if _lies_in_padding(struct, rooms)}
        message = "this also writes 4 bytes of padding for each empty struct"
        whole = _split_stores(module, in_buffers) if in_buffers else []
        notes = [difference(write, "empty-struct", message) for write in whole]
        for struct in empty:
            uint = module.int_type()
            struct.replace("OpTypeStruct", uint)
            if struct in in_buffers:
                struct.decorate("Offset", 0, member=0)
            for user in struct.users:
                if user.opcode in _BUILDERS:
                    user.replace(user.opcode, module.constant(uint, 0))
        return notes


def _split_stores(module: Module, empty: set[Instruction]) -> list[Instruction]:
    """Store around the empty structs, so that the padding stays. Return the writes that cannot."""
    holders = flood(empty, lambda type: (one for one in type.users if one.opcode in _AGGREGATES))
    writes, whole = list(module.find("OpStore", "OpCopyMemory")), []
    most = len(writes) + _MOST_STORES
    for write in writes:
        pointer, value = write.operand_definitions[:2]
        type, storage = pointee_of(pointer), str(type_of(pointer).storage_class)
        if type.instruction not in holders or storage not in ("StorageBuffer", "Uniform"):
            continue
        count = type.length or type.member_count
        if write.opcode != "OpStore" or len(writes) + count > most:
            whole.append(write)
            continue
        code = Builder(write)
        for index in range(count):
            place = code.chain(pointer, type.part(index), index)
            writes.append(code.add("OpStore", place, code.extract(value, index)))
        write.erase()
    return whole


def _lies_in_padding(struct: Instruction, rooms: Callable[[Instruction], _Rooms]) -> bool:
    """Say whether it is part of a buffer, and refuse it if it has no room to grow there."""
    has_room = []
    if {"Block", "BufferBlock"} & struct.decorations.keys():
        has_room.append(False)
    for user in struct.users:
        if "ArrayStride" in user.decorations:
            has_room.append(False)
        elif user.opcode == "OpTypeStruct":
            has_room += rooms(user).get(struct.id, ())
    if not all(has_room):
        raise inexpressible(struct, "an empty struct that takes up no room in a buffer")
    return bool(has_room)


def _rooms(holder: Instruction) -> _Rooms:
    """Say of each member, by the id of its type, whether a filler would fit before the next."""
    members = holder.as_type().member_decorations
    offsets = [int(member["Offset"][0]) for member in members if "Offset" in member]
    ordered = sorted(offsets)
    rooms: _Rooms = {}
    for member, start in zip(holder.operands, offsets, strict=False):
        crowd = bisect_left(ordered, start + _FILLER_BYTES) - bisect_left(ordered, start)
        rooms.setdefault(member, []).append(crowd == 1 and start < ordered[-1])
    return rooms
