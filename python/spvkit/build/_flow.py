"""One function's blocks and constructs. Types and values are not its concern.

A block must exist before a branch can name it, and must stand after its dominators. So a
construct's merge block is made first, and what the construct holds is inserted before it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, TypeAlias

from spvkit import ir
from spvkit.errors import _usage_error

if TYPE_CHECKING:
    from spvkit.ir._operands import Argument

Jump: TypeAlias = Literal["break_", "continue_", "return_"]


class Cursor:
    """The end of a block that is being written."""

    __slots__ = ("block", "is_reached", "last")

    def __init__(self, block: ir.Block, is_reached: bool) -> None:
        self.block = block
        self.last = block.instruction
        self.is_reached = is_reached

    def add(self, opcode: str, *operands: Argument, type: ir.Type | None = None) -> ir.Instruction:
        self.last = self.last.insert_after(opcode, *operands, type=type)
        return self.last

    def branch(self, target: Cursor) -> None:
        if self.is_reached:
            self.add("OpBranch", target.block)
            target.is_reached = True
        else:
            self.add("OpUnreachable")


class Scope:
    """Where some values may be used: until it or its parent closes."""

    __slots__ = ("flow", "is_open", "parent")

    def __init__(self, flow: Flow, parent: Scope | None = None) -> None:
        self.flow = flow
        self.parent = parent
        self.is_open = True


@dataclass
class Breakable:
    """A loop, or with no continue target a switch."""

    entry: Cursor
    """The block before it, where a flag can still be cleared."""
    merge: Cursor
    continue_target: Cursor | None = None
    relays: dict[Jump, ir.Instruction] = field(default_factory=dict)
    """The jumps that go on from its merge block, each with the flag that says so."""


class Flow:
    def __init__(self, function: ir.Function, has_single_exit: bool) -> None:
        assert function.entry_block
        self.function = function
        self.module = function.module
        self.cursor = Cursor(function.entry_block, True)
        self.scope = Scope(self)
        self.breakables: list[Breakable] = []
        self.obstacle: tuple[str, str] | None = None
        """Why nothing may be written here, with a hint."""
        self.finish_chain: Callable[[], None] | None = None
        """Ends an `if_` that an `elif_` or `else_` may still follow."""
        self.effects: list[ir.Instruction] = []
        """The results with side effects since that chain's latest arm."""
        self.is_abandoned = False
        self._dead_blocks: list[ir.Block] = []
        self._has_single_exit = has_single_exit
        self._result: ir.Instruction | None = None
        if has_single_exit:
            self._open_exit()

    def require_writable(self) -> None:
        if self.obstacle:
            raise _usage_error(*self.obstacle)

    def start_statement(self) -> None:
        self.require_writable()
        self.end_chain()

    def end_chain(self) -> None:
        finish, self.finish_chain = self.finish_chain, None
        if finish:
            finish()

    def new_block(self, after: Cursor, *, within: Cursor, is_reached: bool = False) -> Cursor:
        """Make a block of a construct whose header is `within`. Dead constructs are erased."""
        block = self.function.add_block(after=after.block)
        if not within.is_reached:
            self._dead_blocks.append(block)
        return Cursor(block, is_reached and within.is_reached)

    def resume_at(self, merge: Cursor) -> None:
        """Go on after a construct. If nothing gets there, what follows is checked, then erased."""
        self.cursor = merge
        if not merge.is_reached:
            merge.add("OpUnreachable")
            self._go_dead()

    def _go_dead(self) -> None:
        block = self.function.add_block(after=self.cursor.block)
        self._dead_blocks.append(block)
        self.cursor = Cursor(block, False)

    @contextmanager
    def body(self, start: Cursor) -> Iterator[None]:
        """The statements of one `with` block. The cursor is left at their end."""
        outer = self.scope
        inner = self.scope = Scope(self)
        self.cursor, self.obstacle = start, None
        try:
            yield
        except BaseException:
            self.is_abandoned = True
            raise
        finally:
            self.end_chain()
            inner.is_open, self.scope, self.obstacle = False, outer, None

    def flag(self, entry: Cursor) -> ir.Instruction:
        """Make a boolean variable that is cleared at the end of a block."""
        flag = self.function.add_variable(self.module.get_type("Bool"))
        cleared = entry.block.append("OpStore", flag, self.boolean(False))
        if entry.last.opcode not in ("OpBranch", "OpSwitch"):
            entry.last = cleared
        return flag

    def boolean(self, value: bool) -> ir.Instruction:
        return self.module.constant(self.module.get_type("Bool"), value)

    def jump(self, kind: Jump, value: ir.Instruction | None = None) -> None:
        self.start_statement()
        if kind != "return_" and not any(one.continue_target for one in self.breakables):
            raise _usage_error(f"{kind} is outside a loop")
        if kind == "return_" and not self._has_single_exit:
            self.cursor.add(*("OpReturnValue", value) if value else ("OpReturn",))
        else:
            if value:
                self._result = self._result or self.function.add_variable(self.function.return_type)
                self.cursor.add("OpStore", self._result, value)
            self._leave(kind)
        self._go_dead()

    def _leave(self, kind: Jump) -> None:
        """End the block with a jump, or with the first leg of one."""
        cursor, innermost = self.cursor, self.breakables[-1]
        if target := self._direct_target(kind):
            cursor.branch(target)
            return
        if cursor.is_reached:
            if kind not in innermost.relays:
                innermost.relays[kind] = self.flag(innermost.entry)
            cursor.add("OpStore", innermost.relays[kind], self.boolean(True))
        # Not `branch`: a jump that only passes through does not reach the code after the merge.
        cursor.add("OpBranch", innermost.merge.block)

    def _direct_target(self, kind: Jump) -> Cursor | None:
        if kind == "return_":
            return self.breakables[0].merge if len(self.breakables) == 1 else None
        # Mesa miscompiles a branch to a continue target from inside two switches.
        nearby = self.breakables[-2:] if kind == "continue_" else self.breakables
        loop = next((one for one in reversed(nearby) if one.continue_target), None)
        if loop is None:
            return None
        return loop.merge if kind == "break_" else loop.continue_target

    @contextmanager
    def breakable(self, construct: Breakable) -> Iterator[None]:
        self.breakables.append(construct)
        try:
            yield
        finally:
            self.breakables.pop()
        self._relay(construct)

    def _relay(self, construct: Breakable) -> None:
        """Go on at a merge block, and send on their way the jumps that only pass through it."""
        header, relays = construct.merge, list(construct.relays.items())
        if not relays:
            self.resume_at(header)
            return
        last = None if header.is_reached else relays.pop()[0]
        header.is_reached = True
        for kind, flag in relays:
            rest = self.new_block(header, within=header, is_reached=True)
            self.cursor = self.new_block(header, within=header, is_reached=True)
            is_set = header.add("OpLoad", flag, type=self.module.get_type("Bool"))
            header.add("OpSelectionMerge", rest.block, "None")
            header.add("OpBranchConditional", is_set, self.cursor.block, rest.block)
            self._leave(kind)
            header = rest
        self.cursor = header
        if last:
            self._leave(last)
            self._go_dead()

    def _open_exit(self) -> None:
        """Wrap the function in a switch with only a default, which a return can break out of."""
        entry = self.cursor
        merge = self.new_block(entry, within=entry)
        self.cursor = self.new_block(entry, within=entry, is_reached=True)
        entry.add("OpSelectionMerge", merge.block, "None")
        entry.add("OpSwitch", self.module.constant(self.module.int_type(), 0), self.cursor.block)
        self.breakables.append(Breakable(entry, merge))

    def close(self) -> None:
        """End the function. If its end is reached, it returns nothing there."""
        end = self.cursor
        if self._has_single_exit:
            end = self.breakables.pop().merge
            self.cursor.branch(end)
        if not end.is_reached:
            end.add("OpUnreachable")
        elif self._result:
            end.add(
                "OpReturnValue", end.add("OpLoad", self._result, type=self.function.return_type)
            )
        else:
            end.add("OpReturn")
        self.module.erase(*self._dead_blocks)
        self.function.promote_variables()
