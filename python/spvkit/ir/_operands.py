"""Operands, on their way to and from the native module."""

from __future__ import annotations

import struct
from collections.abc import Iterable
from typing import TYPE_CHECKING, SupportsFloat, TypeAlias

from spvkit import _native, ir
from spvkit.ir._view import View, slot_in

if TYPE_CHECKING:
    from spvkit.ir import Module, Type

_FLOAT_FORMATS = {16: "<e", 32: "<f", 64: "<d"}


class Id(int):
    """An operand that is an id, as against a literal number."""

    __slots__ = ()

    def __repr__(self) -> str:
        return f"%{int(self)}"

    def __str__(self) -> str:
        return str(int(self))


Operand: TypeAlias = Id | int | float | str
Argument: TypeAlias = Operand | View
"""An operand as an edit takes it: a view stands for its id."""
Draft: TypeAlias = tuple[str, int | None, list[tuple[bool, int] | int | float | str]]
"""An instruction to be made: its opcode, the slot of its type, and its other operands."""


def operands_of(view: View) -> tuple[Operand, ...]:
    return _native.operands(view._module._handle, view._slot, Id, _float)


def draft(
    module: Module, opcode: str, operands: Iterable[Argument], type: Type | None = None
) -> Draft:
    type_slot = None if type is None else slot_in(module, type, ir.Type)
    return opcode, type_slot, [_write(module, operand) for operand in operands]


def _float(width: int, bits: int) -> float:
    number: float = struct.unpack(_FLOAT_FORMATS[width], bits.to_bytes(width // 8, "little"))[0]
    return number


def _write(module: Module, operand: Argument) -> tuple[bool, int] | int | float | str:
    if isinstance(operand, View):
        return True, slot_in(module, operand)
    if isinstance(operand, Id):
        return False, operand
    if isinstance(operand, int | float | str | SupportsFloat):
        return operand
    raise TypeError(f"an operand is a view, an Id, a number or a string, not {operand!r}")
