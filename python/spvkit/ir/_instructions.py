"""Instructions."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from spvkit import _native, ir
from spvkit.errors import _usage_error
from spvkit.ir._operands import Argument
from spvkit.ir._results import Result

if TYPE_CHECKING:
    from spvkit.ir import Block, Form, Function, Type

_ZEROS = {"Bool": False, "Int": 0, "Float": 0.0}


class Effects(NamedTuple):
    """What an instruction does. One that is not pure, such as a call, may do more."""

    reads: Instruction | None
    """The pointer or image that it reads through."""
    writes: Instruction | None
    is_atomic: bool
    is_barrier: bool
    is_derivative: bool
    """It takes differences between neighbouring invocations, as sampling with no level does."""
    is_convergent: bool
    """It depends on which invocations execute it together."""
    discards: bool
    is_pure: bool
    """It only computes a value from its operands. Declarations and rare opcodes do not count."""


class Instruction(Result):
    """One instruction. `str` gives its assembly."""

    __slots__ = ()

    opcode = _native.View._opcode
    """Such as `OpLoad`. It is `OpUnknown` if the grammar has no name for it."""
    words = _native.View._words
    id = _native.View._id
    """The result id."""
    operands = _native.View._operands
    """Those after the type and the result: ids, numbers, strings and enumerant names."""
    operand_definitions = _native.View._operand_definitions
    """The definition of each operand that is an id, in order."""

    @property
    def type(self) -> Type | None:
        """The result's type."""
        return self._type

    @type.setter
    def type(self, type: Type) -> None:
        self.replace(self.opcode, *self.operands, type=type)

    def operand_definition(self, index: int) -> Instruction:
        """Return the instruction that defines the id at `operands[index]`."""
        if found := self._operand_definition(index):
            return found
        raise _usage_error(f"the operand {self.operands[index]!r} of {self!r} is not an id")

    @property
    def constant_value(self) -> bool | int | float | None:
        """Its value, if it is a scalar constant that specialization cannot change."""
        opcode = self.opcode
        if opcode == "OpConstant":
            value = self.operands[0]
            return None if isinstance(value, str) else value
        if opcode == "OpConstantNull" and (type := self.type):
            return _ZEROS.get(type.kind)
        return {"OpConstantTrue": True, "OpConstantFalse": False}.get(opcode)

    @property
    def effects(self) -> Effects:
        reads, writes, flags = _native.effects(self._handle, self._slot)
        module = self._module
        return Effects(
            Instruction._maybe(module, reads), Instruction._maybe(module, writes), *flags
        )

    @property
    def form(self) -> Form:
        return _native.form(self._handle, self._slot)

    @property
    def block(self) -> Block | None:
        return ir.Block._maybe(self._module, self._holders[0])

    @property
    def function(self) -> Function | None:
        return ir.Function._maybe(self._module, self._holders[1])

    def as_type(self) -> Type:
        """Return it as a `Type`, if it declares one."""
        return ir.Type._defining(self._module, self.id, "OpType")

    def insert_before(
        self, opcode: str, *operands: Argument, type: Type | None = None
    ) -> Instruction:
        """Make an instruction before this one in its block, with a fresh id if it has a result.

        It goes as near as it may: phis and variables stay first, and a merge stays by its branch.
        """
        return self._insert(False, opcode, operands, type)

    def insert_after(
        self, opcode: str, *operands: Argument, type: Type | None = None
    ) -> Instruction:
        """Like `insert_before`, but after this one."""
        return self._insert(True, opcode, operands, type)

    def replace(self, opcode: str, *operands: Argument, type: Type | None = None) -> None:
        """Rewrite it in place. It keeps its id, annotations and uses, and by default its type."""
        self._replace(opcode, operands, type or self._type)

    def fold(self) -> None:
        """Make an `OpSpecConstantOp` whose operands are ordinary constants an ordinary constant."""
        _native.fold(self._handle, self._slot)

    def set_operand(self, index: int, operand: Argument) -> None:
        operands: list[Argument] = list(self.operands)
        operands[index] = operand
        self.replace(self.opcode, *operands)

    def __str__(self) -> str:
        return self._summary()
