"""Finds instructions by the types that they work on."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from spvkit import _native
from spvkit.ir._instructions import Instruction

if TYPE_CHECKING:
    from spvkit.ir import Module


class Form(NamedTuple):
    """An operation with the shapes of its result and operands.

    A shape is like `bool`, `u32`, `i32x3` or `f16x2x4` (columns, then rows). For another type it is
    the kind, such as `Struct`, and without a type it is `none`. An operand that is no id stands for
    itself, except that a constant's value or a switch's case is `number`.
    """

    name: str
    """An opcode, or the name of a GLSL.std.450 instruction."""
    result: str
    operands: tuple[str, ...]
    """Without an extended instruction's set and number."""


def find_where(
    module: Module, test: Callable[[Form], object], *names: str
) -> list[tuple[Instruction, Form]]:
    """Return the instructions with these names whose form passes a test, grouped by form.

    The test runs once for each form, however many instructions have it.
    """
    found = []
    for form, slots in _native.forms(module._handle, names):
        if test(form):
            found += [(Instruction(module, slot), form) for slot in slots]
    return found
