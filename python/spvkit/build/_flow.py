"""Where one function's values may be used, and what may be written next."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from spvkit import ir
from spvkit.errors import _usage_error
from spvkit.rewrite import Builder

tick = itertools.count().__next__
"""Orders the making of values and loops. Scopes cannot, since a literal has none."""


class Scope:
    """Where some values may be used: until it or its parent closes."""

    __slots__ = ("flow", "is_open", "parent")

    def __init__(self, flow: Flow, parent: Scope | None = None) -> None:
        self.flow = flow
        self.parent = parent
        self.is_open = True


class Flow:
    def __init__(self, function: ir.Function, builder: Builder) -> None:
        self.function = function
        self.builder = builder
        self.scope = Scope(self)
        self.is_between_cases = False
        self.around_chain: Scope | None = None
        """The scope of an `if_` that an `elif_` or `else_` may still follow."""
        self.effects: list[ir.Instruction] = []
        """The results with side effects since that chain's latest arm."""
        self.is_abandoned = False
        self.loop_start = -1
        """The tick at which the innermost open loop began."""

    def require_writable(self) -> None:
        if self.is_between_cases:
            raise _usage_error("this is inside a switch but outside its cases", "put it in a case")

    def start_statement(self) -> None:
        self.require_writable()
        self.scope, self.around_chain = self.around_chain or self.scope, None

    @contextmanager
    def body(self, construct: AbstractContextManager[None]) -> Iterator[None]:
        """The statements of one `with` block."""
        outer, was_between_cases = self.around_chain or self.scope, self.is_between_cases
        inner = self.scope = Scope(self)
        self.around_chain, self.is_between_cases = None, False
        try:
            with construct:
                yield
        except BaseException:
            self.is_abandoned = True
            raise
        finally:
            inner.is_open, self.scope = False, outer
            self.around_chain, self.is_between_cases = None, was_between_cases

    @contextmanager
    def if_(self, test: Callable[[], ir.Instruction]) -> Iterator[None]:
        with self.arm(self.builder.if_(test())):
            yield

    @contextmanager
    def arm(self, construct: AbstractContextManager[None]) -> Iterator[None]:
        """What follows an arm has a scope of its own, since it may be the test of an `elif_`."""
        condition_scope = self.scope if self.around_chain else None
        with self.body(construct):
            yield
        if condition_scope:
            condition_scope.is_open = False
        self.effects, self.around_chain = [], self.scope
        self.scope = Scope(self, self.scope)

    @contextmanager
    def loop(
        self,
        control: Sequence[str | int],
        test: Callable[[], ir.Instruction] | None,
        step: Callable[[], None] | None = None,
    ) -> Iterator[None]:
        self.start_statement()
        outer, self.loop_start = self.loop_start, tick()
        try:
            with self.body(self.builder.loop(test, step, control=control)):
                yield
        finally:
            self.loop_start = outer
