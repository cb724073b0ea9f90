"""Copies blocks within their function."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from spvkit import _native, ir
from spvkit._native import slot_in
from spvkit.errors import _usage_error
from spvkit.ir._copies import Copies

if TYPE_CHECKING:
    from spvkit.ir import Block, Function


def clone_region(
    function: Function, blocks: Iterable[Block], entries: Iterable[tuple[Block, Block]]
) -> Copies:
    module, members, edges = function.module, list(blocks), list(entries)
    with module.transaction():
        _require_region(function, members, edges)
        ids = [block.id for block in members]
        pairs = [(source.id, target.id) for source, target in edges]
        return Copies(module, _native.clone_region(module._handle, function._slot, ids, pairs))


def _require_region(
    function: Function, blocks: list[Block], entries: list[tuple[Block, Block]]
) -> None:
    for block in (*blocks, *(end for edge in entries for end in edge)):
        slot_in(function.module, block, ir.Block)
        if block.function != function:
            raise _usage_error(f"{block._label} is not a block of {function._label}")
    if not blocks:
        raise _usage_error("a region needs at least one block")
    members = set(blocks)
    if _native.blocks(function._handle, function._slot)[0] in {block._slot for block in members}:
        raise _usage_error("nothing may branch to a copy of the entry block", "clone the function")
    for source, target in entries:
        if target not in members:
            raise _usage_error(f"the entry's target {target._label} is not in the region")
        if target not in source.successors:
            raise _usage_error(f"{source._label} does not branch to {target._label}")
