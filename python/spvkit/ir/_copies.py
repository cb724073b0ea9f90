"""What a clone made."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeVar

from spvkit.ir._view import View

if TYPE_CHECKING:
    from spvkit.ir import Module

_V = TypeVar("_V", bound=View)


class Copies:
    """Gives the copy of each function, block or instruction that was cloned: `copies[original]`."""

    __slots__ = ("_module", "_slots")

    def __init__(self, module: Module, pairs: Iterable[tuple[int, int]]) -> None:
        self._module = module
        self._slots = dict(pairs)

    def __contains__(self, original: View) -> bool:
        return original.module is self._module and original._slot in self._slots

    def __getitem__(self, original: _V) -> _V:
        if original not in self:
            raise KeyError(original)
        return type(original)(self._module, self._slots[original._slot])

    def __repr__(self) -> str:
        return f"<Copies of {len(self._slots)} instructions>"
