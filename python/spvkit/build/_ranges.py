"""Counting loops, which stop where Python's `range` would, even at the limits of their type."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from spvkit import ir
from spvkit.build._errors import mismatch, whole_number
from spvkit.build._operators import select
from spvkit.build._references import local
from spvkit.build._types import INTEGERS, Type, i32, limits, u32, unsigned_like, value_type
from spvkit.build._values import Value, as_value, bound_to, coerce, instruction_of
from spvkit.errors import _usage_error

if TYPE_CHECKING:
    from spvkit.build._unit import Unit


class Range:
    def __init__(
        self,
        unit: Unit,
        start: object,
        stop: object,
        step: object,
        inclusive: bool,
        type: Type | None,
    ) -> None:
        self._unit = unit
        self._type = type = _counter_type(type, start, stop, step)
        low, high = limits(type)
        self._step: Value | int
        if isinstance(step, Value):
            self._step = bound_to(unit, coerce(step, type))
        else:
            self._step = whole_number("a range's step", step, low - high, high - low)
            if self._step == 0:
                raise _usage_error("a range's step cannot be zero")
            # A stop just past the type's limit, as in `range(256)` of u8, is the limit, inclusive.
            limit, beyond = (high, high + 1) if self._step > 0 else (low, low - 1)
            if not inclusive and not isinstance(stop, Value) and stop == beyond:
                stop, inclusive = limit, True
        self._start, self._stop = (bound_to(unit, coerce(one, type)) for one in (start, stop))
        self._inclusive = inclusive

    @contextmanager
    def loop(self, control: Sequence[str | int]) -> Iterator[Value]:
        unit = self._unit
        unit.flow.start_statement()
        counter = local(unit, self._start)
        goes_on = local(unit, self._is_before_stop(self._start)) if self._may_overflow() else None

        def test() -> ir.Instruction:
            holds = self._is_before_stop(counter.get()) if goes_on is None else goes_on.get()
            return instruction_of(unit, holds)

        def advance() -> None:
            current, step = counter.get(), self._step
            if goes_on is not None:
                goes_on.set(self._has_room(current))
            counter.set(current + (step if isinstance(step, Value) else self._wrapped(step)))

        with unit.flow.loop(control, test, advance):
            yield counter.get()

    def _wrapped(self, number: int) -> int:
        low, _ = limits(self._type)
        return (number - low) % (1 << self._type.width) + low

    def _may_overflow(self) -> bool:
        """If not, the loop has the plain form that drivers unroll."""
        step, stop = self._step, self._stop._source
        if isinstance(step, Value):
            return True
        overshoot = step if self._inclusive else step - (1 if step > 0 else -1)
        low, high = limits(self._type)
        return overshoot != 0 and not (isinstance(stop, int) and low <= stop + overshoot <= high)

    def _is_before_stop(self, current: Value) -> Value:
        step, stop = self._step, self._stop
        if isinstance(step, int):
            return self._within(current, stop) if step > 0 else self._within(stop, current)
        ascends = (step > 0) & self._within(current, stop)
        return ascends | (step < 0) & self._within(stop, current)

    def _has_room(self, current: Value) -> Value:
        """Whether another step stays in range. A distance always fits the unsigned type."""
        step, stop, unsigned = self._step, self._stop, unsigned_like(self._type)
        if isinstance(step, int):
            stride = coerce(abs(step), unsigned)
            distance = stop - current if step > 0 else current - stop
        else:
            ascends = step > 0
            stride = select(self._unit, ascends, step, -step).bitcast(unsigned)
            distance = select(self._unit, ascends, stop - current, current - stop)
        return self._within(stride, distance.bitcast(unsigned))

    def _within(self, low: Value, high: Value) -> Value:
        return low <= high if self._inclusive else low < high


def _counter_type(given: Type | None, start: object, stop: object, step: object) -> Type:
    values = [value for value in map(as_value, (start, stop, step)) if value is not None]
    if given is None and not values:
        bounds = (whole_number("a range's bound", one, -(2**64), 2**64) for one in (start, stop))
        return i32 if min(bounds) < 0 else u32
    type = values[0].type if given is None else value_type(given)
    if type.kind not in INTEGERS:
        raise mismatch(f"a range counts in integers, not {type}")
    return type
