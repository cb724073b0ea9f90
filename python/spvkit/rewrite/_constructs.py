"""Makes selections, switches and loops, each with its merge instruction."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from spvkit.ir import Block, Function, Instruction
from spvkit.rewrite._builder import Builder


def only_if(head: Block, test: Instruction, body: Block, merge: Block) -> None:
    """Run `body` between the other two blocks if the test holds."""
    _select(head, merge, "OpBranchConditional", test, body, merge)
    end_with(body, "OpBranch", merge)


def switch(
    head: Block,
    selector: Instruction,
    cases: Iterable[tuple[int, Block]],
    default: Block,
    merge: Block,
) -> None:
    """End `head` with a switch. The caller ends the arms."""
    _select(head, merge, "OpSwitch", selector, default, *[one for case in cases for one in case])


def _select(head: Block, merge: Block, opcode: str, *operands: Instruction | Block | int) -> None:
    end_with(head, opcode, *operands).insert_before("OpSelectionMerge", merge, "None")


def end_with(block: Block, opcode: str, *operands: Instruction | Block | int) -> Instruction:
    """Give a terminator to a block that has none yet, or only the branch that a split left."""
    if (last := block.terminator).opcode != "OpBranch":
        return block.append(opcode, *operands)
    last.replace(opcode, *operands)
    return last


class CountedLoop(NamedTuple):
    """The counter, and the instructions before which code goes. `after` is the `OpReturn`."""

    counter: Instruction
    before: Instruction
    body: Instruction
    after: Instruction


def counted_loop(function: Function, length: Instruction) -> CountedLoop:
    """Fill a new function with a loop from 0 up to `length`."""
    uint = function.module.int_type()
    [entry] = function.blocks
    header, body, latch, merge = (function.add_block() for _ in range(4))
    before = Builder(entry.append("OpBranch", header))
    count, zero = before.convert(length, uint), before.value(0)
    index = header.append("OpPhi", zero, entry, type=uint)
    is_inside = Builder(index, is_after=True).compare("OpULessThan", index, count)
    header.append("OpLoopMerge", merge, latch, "None")
    header.append("OpBranchConditional", is_inside, body, merge)
    following = Builder(latch.append("OpBranch", header)).binary("OpIAdd", index, 1)
    index.replace("OpPhi", zero, entry, following, latch)
    inside, after = body.append("OpBranch", latch), merge.append("OpReturn")
    return CountedLoop(index, before.anchor, inside, after)
