"""Instructions and their operands."""

from __future__ import annotations

import struct
from typing import TYPE_CHECKING, TypeAlias

from spvkit import _native, ir
from spvkit.ir._view import View

if TYPE_CHECKING:
    from spvkit.ir import Block, Function, Type


class Id(int):
    """An operand that is an id, as against a literal number."""

    __slots__ = ()

    def __repr__(self) -> str:
        return f"%{int(self)}"

    def __str__(self) -> str:
        return str(int(self))


Operand: TypeAlias = Id | int | float | str

_FLOAT_FORMATS = {"float16": "<e", "float32": "<f", "float64": "<d"}


class Instruction(View):
    """One instruction. `str` gives its assembly."""

    __slots__ = ()

    @property
    def opcode(self) -> str:
        """Such as `OpLoad`. It is `OpUnknown` if the grammar has no name for it."""
        return self._facts["opcode"]

    @property
    def words(self) -> tuple[int, ...]:
        return tuple(self._facts["words"])

    @property
    def id(self) -> int | None:
        """The result id."""
        return self._facts["result"]

    @property
    def type(self) -> Type | None:
        """The result's type."""
        type_id = self._facts["result_type"]
        return None if type_id is None else ir.Type._defining(self._module, type_id)

    @property
    def operands(self) -> tuple[Operand, ...]:
        """Those after the type and the result: ids, numbers, strings and enumerant names."""
        return operands_of(self)

    @property
    def name(self) -> str | None:
        """The name that `OpName` gives its result."""
        return None if self.id is None else _native.name(self._handle, self.id)

    @property
    def decorations(self) -> dict[str, tuple[Operand, ...]]:
        """The decorations of its result, each with its parameters."""
        slots = [] if self.id is None else _native.decorations(self._handle, self.id)
        settings = (found.operands for found in Instruction._all(self._module, slots))
        return {str(operands[1]): operands[2:] for operands in settings}

    @property
    def uses(self) -> tuple[Instruction, ...]:
        """The instructions that use its result, names and decorations included."""
        slots = [] if self.id is None else _native.uses(self._handle, self.id)
        return Instruction._all(self._module, slots)

    @property
    def block(self) -> Block | None:
        return ir.Block._maybe(self._module, self._facts["block"])

    @property
    def function(self) -> Function | None:
        return ir.Function._maybe(self._module, self._facts["function"])

    def __str__(self) -> str:
        return self._summary()


def operands_of(view: View) -> tuple[Operand, ...]:
    return tuple([_operand(*tagged) for tagged in _native.operands(view._handle, view._slot)])


def _operand(tag: str, value: int | str) -> Operand:
    if tag == "plain" or isinstance(value, str):
        return value
    if tag == "id":
        return Id(value)
    layout = _FLOAT_FORMATS[tag]
    number: float = struct.unpack(layout, value.to_bytes(struct.calcsize(layout), "little"))[0]
    return number
