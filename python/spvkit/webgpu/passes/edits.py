"""Small edits that passes of several families make."""

from __future__ import annotations

from spvkit.ir import Instruction
from spvkit.rewrite import Builder


def undecorate_throughout(holder: Instruction, decoration: str) -> None:
    """Remove a decoration from it and, if it is a struct, from its members."""
    holder.undecorate(decoration)
    if holder.opcode == "OpTypeStruct":
        for member, decorations in enumerate(holder.as_type().member_decorations):
            if decoration in decorations:
                holder.undecorate(decoration, member=member)


def load_and_store(copy: Instruction) -> None:
    """Write an OpCopyMemory as these two, without its memory operands."""
    target, source = copy.operand_definitions[:2]
    copy.replace("OpStore", target, Builder(copy).load(source))
