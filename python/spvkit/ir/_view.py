"""The base of all views: a module, and a slot in it that is never reused."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Self

from spvkit import _native
from spvkit.errors import CheckError, Diagnostic, StaleViewError

if TYPE_CHECKING:
    from spvkit.ir._module import Module


class View:
    __slots__ = ("_module", "_slot")

    def __init__(self, module: Module, slot: int) -> None:
        self._module = module
        self._slot = slot

    @classmethod
    def _all(cls, module: Module, slots: Iterable[int]) -> tuple[Self, ...]:
        return tuple([cls(module, slot) for slot in slots])

    @classmethod
    def _maybe(cls, module: Module, slot: int | None) -> Self | None:
        return None if slot is None else cls(module, slot)

    @classmethod
    def _defining(cls, module: Module, id: object, opcode_prefix: str = "Op") -> Self:
        """Return the view of an id that an operand names, which a faulty module may lack."""
        slot = _native.definition(module._handle, id) if isinstance(id, int) else None
        view = cls._maybe(module, slot)
        if view is None or not view._facts["opcode"].startswith(opcode_prefix):
            message = f"%{id} should be the result of an {opcode_prefix}..., and is not"
            raise CheckError(Diagnostic(code="undefined-id", message=message))
        return view

    @property
    def module(self) -> Module:
        return self._module

    @property
    def _handle(self) -> _native.Module:
        return self._module._handle

    @property
    def _facts(self) -> _native.InstructionFacts:
        return _native.instruction(self._handle, self._slot)

    def _note(self, code: str, message: str, hint: str | None = None) -> Diagnostic:
        """Make a diagnostic about this. Ids in the message, such as `%7`, get their names."""
        fields = _native.describe(self._handle, self._slot, message)
        fields.update({"code": code, "hint": hint})
        return Diagnostic(**fields)

    def _summary(self) -> str:
        return _native.text(self._handle, self._slot)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, View) or type(other) is not type(self):
            return NotImplemented
        return self._module is other._module and self._slot == other._slot

    def __hash__(self) -> int:
        return hash((id(self._module), self._slot))

    def __repr__(self) -> str:
        try:
            summary = self._summary()
        except StaleViewError:
            summary = "(gone)"
        return f"<{type(self).__name__} {summary}>"


class Definition(View):
    """A view of something that always has a result id."""

    __slots__ = ()

    @property
    def id(self) -> int:
        return self._facts["result"] or 0

    @property
    def name(self) -> str | None:
        """The name that `OpName` gives it."""
        return _native.name(self._handle, self.id)

    @property
    def _label(self) -> str:
        """Its id as the disassembler spells it."""
        return _native.text(self._handle, self._slot).partition(" ")[0]
