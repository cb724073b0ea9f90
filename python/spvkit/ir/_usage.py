"""The methods of `Module` that say what it really uses. Each walks the module."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from spvkit import _native
from spvkit.ir._instructions import Instruction

if TYPE_CHECKING:
    from spvkit.ir import Module


def unused(module: Module) -> tuple[Instruction, ...]:
    """Return the functions, types, constants and variables that no entry point or export needs.

    Outputs, inputs with a Component, and constants with a SpecId or a BuiltIn count as needed.
    """
    return Instruction._all(module, _native.unused(module._handle))


def feature_use(module: Module, preferred: Iterable[str] = ()) -> dict[str, bool | None]:
    """Say of each capability, implied ones too, and each extension whether the grammar needs it.

    It is `None` for one that no opcode or enumerant ever calls for, such as `Int64`. What a
    `preferred` one offers calls for no other.
    """
    return dict(_native.feature_use(module._handle, list(preferred)))


def unnatural_layouts(module: Module) -> frozenset[str]:
    """Return the ways in which its types' layouts depart from WGSL's.

    They are `row-major`, `matrix-stride`, `array-stride`, `offset`, `gap` and `uniform`.
    """
    return frozenset(_native.unnatural_layouts(module._handle))


def require_understood(module: Module) -> None:
    """Refuse if it has an unknown opcode or operand, whose ids `uses` would miss."""
    _native.require_understood(module._handle)
