"""The function builder, and its control flow."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any, TypeAlias

from spvkit import ir
from spvkit.build import _constructs
from spvkit.build._errors import mismatch, whole_number
from spvkit.build._flow import Flow
from spvkit.build._guesses import missing_attribute
from spvkit.build._operations import Operations, effect
from spvkit.build._ranges import Range
from spvkit.build._types import INTEGERS, Type, bool_, limits
from spvkit.build._unit import Unit
from spvkit.build._values import Operand, Value, as_value, coerce, instruction_of
from spvkit.build._with_block import WithBlock
from spvkit.errors import _usage_error

Condition: TypeAlias = Value | bool | Callable[[], Value | bool]
_GROUPS = (list, tuple, set, frozenset, range)


class FunctionBuilder(Operations):
    """Writes one function. `Kernel.main` and `Kernel.function` make it."""

    def __init__(
        self, unit: Unit, function: ir.Function, parameters: Sequence[Type], returns: Type | None
    ) -> None:
        self._unit = unit
        self._flow = Flow(function, unit.has_single_exit)
        self._chain: _constructs.Chain | None = None
        self._returns = returns
        self._is_callable = False
        self._parameters = tuple(
            Value(type, parameter, unit, self._flow.scope)
            for type, parameter in zip(parameters, function.parameters, strict=True)
        )

    @property
    def parameters(self) -> tuple[Value, ...]:
        return self._parameters

    if not TYPE_CHECKING:
        __getattr__ = missing_attribute

    def if_(self, condition: Condition) -> AbstractContextManager[None]:
        unit = self._here()
        test = self._test(condition)
        self._flow.start_statement()
        return WithBlock(unit, "if_", self._arm(_constructs.Chain(self._flow), test))

    def elif_(self, condition: Condition) -> AbstractContextManager[None]:
        """Its condition is computed only if no earlier one held. It may be a callable."""
        chain = self._open_chain("elif_")
        test = self._test(condition)
        source = condition._source if isinstance(condition, Value) else None
        if any(one != source and not one.users for one in self._flow.effects):
            raise self._stray("elif_")
        return WithBlock(self._unit, "elif_", self._arm(chain, test))

    def else_(self) -> AbstractContextManager[None]:
        chain, cursor = self._open_chain("else_"), self._flow.cursor
        if cursor.last != cursor.block.instruction:
            raise self._stray("else_")
        return WithBlock(self._unit, "else_", chain.otherwise())

    @contextmanager
    def _arm(self, chain: _constructs.Chain, test: _constructs.Test) -> Iterator[None]:
        with chain.arm(test):
            yield
        self._chain = chain

    def _open_chain(self, name: str) -> _constructs.Chain:
        self._here()
        if not (self._chain and self._chain.is_open):
            raise self._stray(name)
        return self._chain

    def _stray(self, name: str) -> Exception:
        hint = "if its condition needs statements, pass a function" if name == "elif_" else None
        return _usage_error(f"{name} must directly follow an if_ or elif_ block", hint)

    def _test(self, condition: Condition) -> _constructs.Test:
        def checked(given: object) -> ir.Instruction:
            if isinstance(given, Value) and given.type != bool_:
                hint = (
                    "use any or all" if given.type.element == bool_ else "compare it, as in x != 0"
                )
                raise mismatch(f"a condition is a bool_, not {given.type}", hint)
            return instruction_of(self._unit, coerce(given, bool_))

        if callable(condition):
            return lambda: checked(condition())
        known = checked(condition)
        return lambda: known

    def switch(self, selector: Value) -> AbstractContextManager[Switch]:
        """Choose among cases by an integer. None falls through, and `break_` is for loops only."""
        unit, value = self._here(), as_value(selector)
        if value is None or value.type.kind not in INTEGERS:
            raise mismatch(f"a switch needs an integer value, not {selector!r}")
        return WithBlock(unit, "switch", self._switch(value.type, instruction_of(unit, value)))

    @contextmanager
    def _switch(self, type: Type, selector: ir.Instruction) -> Iterator[Switch]:
        self._flow.start_statement()
        cases = _constructs.Cases(self._flow)
        with cases.switch(selector):
            yield Switch(self, cases, type)

    def loop(self) -> AbstractContextManager[None]:
        """Repeat until a `break_` or a `return_`."""
        return WithBlock(self._here(), "loop", _constructs.loop(self._flow, None))

    def while_(self, condition: Callable[[], Value | bool] | bool) -> AbstractContextManager[None]:
        """Repeat while a condition holds. It is a callable, and may have statements of its own."""
        if not (callable(condition) or isinstance(condition, bool)):
            message = "while_ needs a callable, since a value never changes"
            raise mismatch(message, "write while_(lambda: ...)")
        return WithBlock(
            self._here(), "while_", _constructs.loop(self._flow, self._test(condition))
        )

    def range(
        self,
        start: Value | int | None = None,
        stop: Value | int | None = None,
        step: Value | int = 1,
        *,
        inclusive: bool = False,
        type: Type | None = None,
    ) -> AbstractContextManager[Value]:
        """Count as Python's `range` does, or up to and including `stop`. It never overflows.

        The counter has the type of the arguments. If all are literals and `type` is not given, it
        is `u32`, or `i32` if a bound is negative.
        """
        unit = self._here()
        if stop is None:
            start, stop = None, start
        if stop is None:
            raise _usage_error("a range needs a stop")
        start = 0 if start is None else start
        return WithBlock(unit, "range", Range(unit, start, stop, step, inclusive, type).loop())

    def break_(self) -> None:
        self._here().flow.jump("break_")

    def continue_(self) -> None:
        self._here().flow.jump("continue_")

    def return_(self, value: Operand | None = None) -> None:
        unit, type = self._here(), self._returns
        if (value is None) != (type is None):
            raise mismatch(f"this function returns {type or 'nothing'}")
        self._flow.jump("return_", instruction_of(unit, coerce(value, type)) if type else None)

    def __call__(self, *arguments: Operand) -> Any:
        """Call this helper from the function that is being written."""
        return self._call_from(self._unit.flow, arguments)

    def call(self, function: FunctionBuilder, *arguments: Operand) -> Any:
        """Call a finished helper function. Return its value, or `None` if it has none."""
        unit = self._here()
        if not isinstance(function, FunctionBuilder):
            raise mismatch(f"call takes what `with kernel.function(...)` gives, not {function!r}")
        if function._unit is not unit:
            raise _usage_error("that function belongs to another kernel")
        return function._call_from(self._flow, arguments)

    def _call_from(self, caller: Flow, arguments: Sequence[Operand]) -> Any:
        unit = self._unit
        if not self._is_callable:
            raise _usage_error("only a finished helper can be called", "shaders cannot recurse")
        if len(arguments) != len(types := [one.type for one in self.parameters]):
            raise mismatch(f"that function takes {len(types)} arguments, not {len(arguments)}")
        values = [instruction_of(unit, value) for value in map(coerce, arguments, types)]
        callee, type = self._flow.function, self._returns
        if type is None:
            caller.start_statement()
        result = unit.add("OpFunctionCall", callee, *values, type=callee.return_type)
        return type and effect(unit, type, result)

    @contextmanager
    def _writing(self) -> Iterator[FunctionBuilder]:
        unit, flow = self._unit, self._flow
        unit.flows.append(flow)
        is_finished = False
        try:
            yield self
            if not flow.is_abandoned:
                flow.end_chain()
                if self._returns and flow.cursor.is_reached:
                    message = f"this function can end without returning its {self._returns}"
                    raise _usage_error(message, "end each path with return_(value)")
                flow.close()
                is_finished = True
        finally:
            unit.flows.remove(flow)
            unit.is_abandoned |= not is_finished


class Switch:
    """What `with f.switch(x)` gives."""

    def __init__(self, builder: FunctionBuilder, cases: _constructs.Cases, type: Type) -> None:
        self._builder = builder
        self._cases = cases
        self._type = type

    def case(self, *values: int | Value | Iterable[int]) -> AbstractContextManager[None]:
        """The block for any of these values, which may come in lists or ranges."""
        groups = (one if isinstance(one, _GROUPS) else [one] for one in values)
        # One past the limit is enough to be refused, however long a range is.
        flat = itertools.islice(itertools.chain.from_iterable(groups), _constructs.MOST_CASES + 1)
        if not (numbers := list(map(self._number, flat))):
            raise _usage_error("a case needs a value")
        return WithBlock(self._builder._here(), "case", self._cases.case(numbers))

    def _number(self, given: object) -> int:
        if isinstance(given, Value) and isinstance(given._source, int):
            given = coerce(given, self._type)._source
        return whole_number(f"a case of {self._type}", given, *limits(self._type))

    def default(self) -> AbstractContextManager[None]:
        """The block for every value that has no case."""
        return WithBlock(self._builder._here(), "default", self._cases.case([None]))
