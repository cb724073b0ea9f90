"""Catches a construct that is used without `with`, which would otherwise do nothing."""

from __future__ import annotations

from contextlib import AbstractContextManager
from types import TracebackType
from typing import NoReturn, TypeVar

from spvkit.build._unit import Unit
from spvkit.errors import _usage_error

_Target = TypeVar("_Target")


class WithBlock(AbstractContextManager[_Target]):
    """Until it is entered, whatever the kernel is asked to write raises."""

    def __init__(self, unit: Unit, name: str, manager: AbstractContextManager[_Target]) -> None:
        unit.require_entered()
        unit.unentered = self._name = name
        self._unit = unit
        self._manager = manager
        self._is_used = False

    def __enter__(self) -> _Target:
        if self._is_used:
            raise _usage_error(f"this {self._name} block has been written already")
        self._is_used, self._unit.unentered = True, None
        return self._manager.__enter__()

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._manager.__exit__(kind, error, traceback)
        if error is None:
            self._unit.require_entered()

    def __bool__(self) -> NoReturn:
        self._unit.unentered = None
        raise _usage_error(f"{self._name} is written with `with`, not with `if`, `for` or `while`")

    __iter__ = __bool__
