"""Splits one block or one edge."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spvkit import _native, ir
from spvkit._native import slot_in
from spvkit.errors import _usage_error

if TYPE_CHECKING:
    from spvkit.ir import Block, Instruction


def split_block(block: Block, before: Instruction) -> Block:
    slot = slot_in(block.module, before, ir.Instruction)
    if before.block != block or before.opcode == "OpLabel":
        raise _usage_error(f"{before!r} is not one of the instructions of {block!r}")
    return ir.Block(block.module, _native.split_block(block._handle, slot))


def split_edge(source: Block, target: Block) -> Block:
    slot = _native.split_edge(source._handle, *_edge(source, target))
    return ir.Block(source.module, slot)


def can_split_edge(source: Block, target: Block) -> bool:
    return _native.can_split_edge(source._handle, *_edge(source, target))


def _edge(source: Block, target: Block) -> tuple[int, int]:
    slot = slot_in(source.module, target, ir.Block)
    if target.function != source.function or target not in source.successors:
        raise _usage_error(f"{target!r} is not a successor of {source!r}")
    return source._slot, slot
