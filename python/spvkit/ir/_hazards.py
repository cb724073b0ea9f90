"""Valid SPIR-V that naga misreads or rejects, where finding it takes a walk over the module."""

from __future__ import annotations

from spvkit import _native
from spvkit.ir import Instruction, Module

Site = tuple[Instruction, int]
"""An instruction, and the position of one of its operands."""


def distant_operands(module: Module) -> list[Site]:
    """Return the operands from other blocks that naga cannot bring into scope."""
    return _sites(module, _native.distant_operands(module._handle))


def folded_operands(module: Module) -> list[Site]:
    """Return the constant operands with which evaluation by the compiler could fail."""
    return _sites(module, _native.folded_operands(module._handle))


def misread_branches(module: Module) -> tuple[Instruction, ...]:
    """Return the terminators that naga would give another meaning, or none."""
    return Instruction._all(module, _native.misread_branches(module._handle))


def non_finite_constants(module: Module) -> tuple[Instruction, ...]:
    return Instruction._all(module, _native.non_finite_constants(module._handle))


def _sites(module: Module, found: list[tuple[int, int]]) -> list[Site]:
    return [(Instruction(module, slot), position) for slot, position in found]
