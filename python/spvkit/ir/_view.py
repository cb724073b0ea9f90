"""The base of all views: a module, and a slot in it that is never reused."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from spvkit import _native
from spvkit.errors import CheckError, Diagnostic, StaleViewError, _usage_error

if TYPE_CHECKING:
    from spvkit.ir._module import Module


class View:
    __slots__ = ("_module", "_slot")

    def __init__(self, module: Module, slot: int) -> None:
        self._module = module
        self._slot = slot

    @classmethod
    def _all(cls, module: Module, slots: Sequence[int]) -> tuple[Self, ...]:
        return tuple([cls(module, slot) for slot in slots]) if slots else ()

    @classmethod
    def _maybe(cls, module: Module, slot: int | None) -> Self | None:
        return None if slot is None else cls(module, slot)

    @classmethod
    def _defining(cls, module: Module, id: object, opcode: str | None = None) -> Self:
        """Return the view of an id that an operand names, which a faulty module may lack."""
        slot = _native.definition(module._handle, id) if isinstance(id, int) else None
        if slot is None or (opcode and not _matches(_native.opcode(module._handle, slot), opcode)):
            message = f"%{id} should be the result of an {opcode or 'instruction'}, and is not"
            raise CheckError(Diagnostic(code="undefined-id", message=message))
        return cls(module, slot)

    @property
    def module(self) -> Module:
        return self._module

    @property
    def _handle(self) -> _native.Module:
        return self._module._handle

    @property
    def _facts(self) -> _native.InstructionFacts:
        return _native.instruction(self._module._handle, self._slot)

    @property
    def is_live(self) -> bool:
        """Whether it is still in the module."""
        try:
            _native.opcode(self._handle, self._slot)
        except StaleViewError:
            return False
        return True

    def erase(self) -> None:
        """Erase it, as `Module.erase` does."""
        self._module.erase(self)

    def diagnostic(self, code: str, message: str, hint: str | None = None) -> Diagnostic:
        """Make a note or a refusal's reason about it. Ids such as `%7` get their names.

        The first after a change to names, types or constants names all ids anew, so make many
        between such edits, not among them.
        """
        fields = _native.describe(self._handle, self._slot, message)
        fields.update({"code": code, "hint": hint})
        return Diagnostic(**fields)

    def _summary(self) -> str:
        return _native.text(self._handle, self._slot)

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self):
            return NotImplemented
        return self._module is other._module and self._slot == other._slot

    def __hash__(self) -> int:
        return self._slot

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._summary() if self.is_live else '(gone)'}>"


def _matches(opcode: str, wanted: str) -> bool:
    return opcode.startswith(wanted) if wanted == "OpType" else opcode == wanted


def slot_in(module: Module, view: View, kind: type[View] = View) -> int:
    """Return a view's slot, if it is of this kind and of this module."""
    if not isinstance(view, kind):
        raise TypeError(f"expected a {kind.__name__}, not {view!r}")
    if view._module is not module:
        raise _usage_error(f"{view!r} belongs to another module")
    return view._slot
