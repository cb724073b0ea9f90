"""Writes the blocks of selections, switches and loops."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from spvkit import ir
from spvkit.build._flow import Breakable, Cursor, Flow, Scope
from spvkit.errors import _usage_error

# Each arm nests in the one before, and lavapipe goes wrong past 80 levels.
_NESTED_ARMS = 16
MOST_CASES = 16383

Test = Callable[[], ir.Instruction]


@dataclass
class _Arm:
    entry: Cursor
    """Where its test starts. The test ends in `header`."""
    header: Cursor
    condition: ir.Instruction
    start: Cursor
    end: Cursor


class Chain:
    """An `if_` with the `elif_` and `else_` that follow it.

    Python works out the argument of `elif_` before the builder hears of it. So what follows an
    arm goes into a block that may become either the next test or the merge, and the branches are
    written when that is known.
    """

    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        self._arms: list[_Arm] = []
        self._scope = flow.scope

    @property
    def is_open(self) -> bool:
        return self._flow.finish_chain == self._finish

    @contextmanager
    def arm(self, test: Test) -> Iterator[None]:
        flow = self._flow
        if self._arms:
            self._shorten()
        entry, since_arm, flow.finish_chain = flow.cursor, flow.scope, None
        try:
            condition = test()
            flow.start_statement()
            if self._arms and entry.is_reached and not flow.cursor.is_reached:
                raise _usage_error("every path through this condition jumps out of it")
        except BaseException:
            flow.is_abandoned |= bool(self._arms)
            raise
        header = flow.cursor
        start = flow.new_block(header, within=header, is_reached=True)
        with flow.body(start):
            yield
        if self._arms:
            since_arm.is_open = False
        self._arms.append(_Arm(entry, header, condition, start, flow.cursor))
        flow.effects = []
        flow.cursor = flow.new_block(flow.cursor, within=header, is_reached=True)
        flow.scope, flow.finish_chain = Scope(flow, self._scope), self._finish

    @contextmanager
    def otherwise(self) -> Iterator[None]:
        flow, start = self._flow, self._flow.cursor
        flow.finish_chain, flow.scope = None, self._scope
        with flow.body(start):
            yield
        end = flow.cursor
        merge = flow.new_block(end, within=self._arms[0].header)
        self._write(merge, (start, end))
        flow.resume_at(merge)

    def _finish(self) -> None:
        self._write(self._flow.cursor, None)
        self._flow.scope = self._scope

    def _write(self, merge: Cursor, rest: tuple[Cursor, Cursor] | None) -> None:
        """Write the branches, from the innermost arm out. `rest` is the else's start and end."""
        for arm in reversed(self._arms):
            own = merge
            if arm is not self._arms[0]:
                own = self._flow.new_block(rest[1] if rest else arm.end, within=arm.header)
            arm.header.add("OpSelectionMerge", own.block, "None")
            otherwise = rest[0] if rest else own
            arm.header.add("OpBranchConditional", arm.condition, arm.start.block, otherwise.block)
            own.is_reached |= not rest and arm.header.is_reached
            arm.end.branch(own)
            if rest:
                rest[1].branch(own)
            rest = arm.entry, own

    def _shorten(self) -> None:
        """Close a long chain, and go on as the else of a test of whether it took an arm."""
        if len(self._arms) < _NESTED_ARMS:
            return
        flow, first = self._flow, self._arms[0]
        is_pending = flow.flag(first.header)
        none_taken = flow.new_block(self._arms[-1].end, within=first.header, is_reached=True)
        none_taken.add("OpStore", is_pending, flow.boolean(True))
        header = flow.new_block(none_taken, within=first.header)
        falls_out = any(arm.end.is_reached for arm in self._arms)
        self._write(header, (none_taken, none_taken))
        boolean = flow.module.get_type("Bool")
        loaded = header.add("OpLoad", is_pending, type=boolean)
        is_taken = header.add("OpLogicalNot", loaded, type=boolean)
        taken = flow.new_block(header, within=header, is_reached=falls_out)
        self._arms = [_Arm(header, header, is_taken, taken, taken)]


class Cases:
    """The cases of a switch, gathered until its header can be written."""

    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        self._header = self._latest = flow.cursor
        self._merge = flow.new_block(flow.cursor, within=flow.cursor)
        self._targets: dict[int | None, ir.Block] = {}
        self._between = "this is inside a switch but outside its cases", "put it in a case"
        self._scope: Scope | None = None

    @contextmanager
    def switch(self, selector: ir.Instruction) -> Iterator[None]:
        flow, header, merge = self._flow, self._header, self._merge
        with flow.breakable(Breakable(header, merge)):
            with flow.body(header):
                flow.obstacle, self._scope = self._between, flow.scope
                yield
            default = self._targets.pop(None, None)
            merge.is_reached |= header.is_reached and not default
            pairs = [one for pair in self._targets.items() for one in pair if one is not None]
            header.add("OpSelectionMerge", merge.block, "None")
            header.add("OpSwitch", selector, default or merge.block, *pairs)

    @contextmanager
    def case(self, values: list[int] | list[None]) -> Iterator[None]:
        """`None` stands for the default."""
        flow = self._flow
        if flow.scope is not self._scope:
            raise _usage_error("a case must stand directly inside its switch")
        seen: set[int | None] = set()
        for value in values:
            if value in self._targets or value in seen:
                name = "a default" if value is None else f"a case for {value}"
                raise _usage_error(f"this switch has {name} already")
            seen.add(value)
        if len(self._targets) + len(seen) > MOST_CASES:
            raise _usage_error(f"a switch takes at most {MOST_CASES} values")
        start = flow.new_block(self._latest, within=self._header, is_reached=True)
        self._targets.update(dict.fromkeys(values, start.block))
        try:
            with flow.body(start):
                yield
        finally:
            self._latest, flow.obstacle = flow.cursor, self._between
        flow.cursor.branch(self._merge)


@contextmanager
def loop(flow: Flow, test: Test | None, step: Callable[[], None] | None = None) -> Iterator[None]:
    """A loop that runs `test` before each turn and `step` after it."""
    flow.start_statement()
    entry = flow.cursor
    merge, latch, start, header = (flow.new_block(entry, within=entry) for _ in range(4))
    entry.branch(header)
    header.add("OpLoopMerge", merge.block, latch.block, "None")
    header.branch(start)
    with flow.breakable(Breakable(entry, merge, latch)):
        with flow.body(start):
            if test:
                _exit_unless(flow, test, merge)
            yield
        flow.cursor.branch(latch)
        flow.cursor = latch
        if step and latch.is_reached:
            step()
        # Even a continue target that nothing reaches must have the back edge.
        latch.add("OpBranch", header.block)


def _exit_unless(flow: Flow, test: Test, merge: Cursor) -> None:
    condition = test()
    flow.start_statement()
    tester = flow.cursor
    flow.cursor = flow.new_block(tester, within=tester, is_reached=True)
    tester.add("OpBranchConditional", condition, flow.cursor.block, merge.block)
    merge.is_reached |= tester.is_reached
