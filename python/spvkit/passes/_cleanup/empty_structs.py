"""Structs with no member."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from spvkit.errors import Diagnostic
from spvkit.ir import Instruction, Module
from spvkit.passes._base import Pass
from spvkit.passes._host import inexpressible
from spvkit.passes._notes import difference

_BUILDERS = {"OpCompositeConstruct", "OpConstantComposite", "OpSpecConstantComposite"}
_FILLER_BYTES = 4


@dataclass(frozen=True)
class FillEmptyStructs(Pass):
    """Give each empty struct a member that nothing reads."""

    def apply(self, module: Module) -> Iterable[Diagnostic]:
        empty = [struct for struct in module.find("OpTypeStruct") if len(struct.words) == 2]
        in_buffers = [struct for struct in empty if _lies_in_padding(struct)]
        message = "an empty struct takes up 4 bytes of a buffer's padding, which a store may write"
        notes = [difference(struct, "empty-struct", message) for struct in in_buffers]
        for struct in empty:
            uint = module.int_type()
            struct.replace("OpTypeStruct", uint)
            if struct in in_buffers:
                struct.decorate("Offset", 0, member=0)
            for user in struct.users:
                if user.opcode in _BUILDERS:
                    user.replace(user.opcode, module.constant(uint, 0))
        return notes


def _lies_in_padding(struct: Instruction) -> bool:
    """Say whether it is part of a buffer, and refuse it if it has no room to grow there."""
    has_room = []
    if {"Block", "BufferBlock"} & struct.decorations.keys():
        has_room.append(False)
    for user in struct.users:
        if "ArrayStride" in user.decorations:
            has_room.append(False)
        elif user.opcode == "OpTypeStruct":
            members = user.as_type().member_decorations
            offsets = [int(member["Offset"][0]) for member in members if "Offset" in member]
            for member, start in zip(user.operands, offsets, strict=False):
                if member == struct.id:
                    crowd = [other for other in offsets if start <= other < start + _FILLER_BYTES]
                    has_room.append(len(crowd) == 1 and start < max(offsets))
    if not all(has_room):
        raise inexpressible(struct, "an empty struct that takes up no room in a buffer")
    return bool(has_room)
