"""A buffer's block."""

from __future__ import annotations

from spvkit.ir import Instruction, Type
from spvkit.rewrite import innermost, pointee_of


def block_of(variable: Instruction) -> Type | None:
    """Return the struct that a variable holds, or holds arrays of."""
    found = innermost(pointee_of(variable))
    return found if found.kind == "Struct" else None
