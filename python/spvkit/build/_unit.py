"""What the values of one kernel share: its module, and the functions that are open."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from spvkit import ir
from spvkit.build._declarations import Declarations
from spvkit.build._flow import Flow, Scope
from spvkit.build._specialization import Specialization
from spvkit.errors import _usage_error
from spvkit.rewrite import Builder


class Unit(Declarations):
    def __init__(self, module: ir.Module, has_single_exit: bool) -> None:
        super().__init__(module)
        self.has_single_exit = has_single_exit
        self.specialization = Specialization(module)
        self.flows: list[Flow] = []
        self.builtins: dict[str, ir.Instruction] = {}
        self.is_abandoned = False
        self.unentered: str | None = None
        """The name of a block that was asked for, until a `with` enters it."""

    @property
    def flow(self) -> Flow:
        """The function that is being written."""
        self.require_entered()
        if not self.flows:
            hint = "use it inside `with kernel.main()` or `with kernel.function(...)`"
            hint += "; outside them there is only integer arithmetic on specialization constants"
            raise _usage_error("no function of this value's kernel is open", hint)
        return self.flows[-1]

    def require_entered(self) -> None:
        if name := self.unentered:
            self.unentered = None
            raise _usage_error(f"{name} was called without `with`", "write it as a `with` block")

    @property
    def builder(self) -> Builder:
        """Where the next instruction goes."""
        flow = self.flow
        flow.require_writable()
        return flow.builder

    @contextmanager
    def writing(self, flow: Flow) -> Iterator[None]:
        self.flows.append(flow)
        try:
            yield
        finally:
            self.flows.remove(flow)

    def require_visible(self, what: object, owner: Unit | None, scope: Scope | None) -> None:
        if owner is not self:
            raise _usage_error(f"{what!r} belongs to another kernel")
        if scope is None:
            return
        if scope.flow is not self.flow:
            raise _usage_error(f"{what!r} belongs to another function", "pass it as an argument")
        if not scope.is_open or (scope.parent and not scope.parent.is_open):
            hint = "make a variable with `var` before that block, and set it inside"
            raise _usage_error(f"{what!r} is used outside the block that defines it", hint)
