"""Dead-code removal and constant propagation, each over the whole module."""

from __future__ import annotations

from collections.abc import Iterable

from spvkit import _native
from spvkit.ir import Instruction, Module

_INTERNAL_CLASSES = ("Private", "Workgroup")


def interface_variables(module: Module) -> list[Instruction]:
    """Return the global variables that the host or another stage may rely on, used or not."""
    internal = set(module.variables(*_INTERNAL_CLASSES))
    return [one for one in module.variables() if one not in internal]


def remove_dead_code(module: Module, keep: Iterable[Instruction] | None = None) -> int:
    """Remove what has no bearing on the module's effects, and return how many instructions.

    The global variables in `keep` stay even if unused. By default they are `interface_variables`.
    """
    kept = interface_variables(module) if keep is None else keep
    slots = [_native.slot_in(module, one, Instruction) for one in kept]
    with module.transaction():
        return _native.remove_dead_code(module._handle, slots)
