"""What an instruction's operands are in Python."""

from __future__ import annotations

from typing import TypeAlias

from spvkit.ir._view import View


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
