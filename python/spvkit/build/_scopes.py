"""Scopes and memory semantics by name, for the operands that SPIR-V wants as ids of constants."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from spvkit.build._errors import whole_number
from spvkit.build._types import u32
from spvkit.build._values import Value
from spvkit.errors import _unknown_name, _usage_error

_Operand = TypeVar("_Operand")

_SCOPES = {"Device": 1, "Workgroup": 2, "Subgroup": 3, "Invocation": 4, "QueueFamily": 5}
_ORDERS = {
    "None": 0,
    "Relaxed": 0,
    "Acquire": 0x2,
    "Release": 0x4,
    "AcquireRelease": 0x8,
    "SequentiallyConsistent": 0x10,
}
_SEMANTICS = _ORDERS | {
    "UniformMemory": 0x40,
    "SubgroupMemory": 0x80,
    "WorkgroupMemory": 0x100,
    "ImageMemory": 0x800,
    "OutputMemory": 0x1000,
    "MakeAvailable": 0x2000,
    "MakeVisible": 0x4000,
    "Volatile": 0x8000,
}


def _scope(name: str) -> int:
    if name not in _SCOPES:
        raise _unknown_name("scope", name, _SCOPES)
    return _SCOPES[name]


def _semantics(text: str) -> int:
    names = dict.fromkeys(name.strip() for name in text.split("|"))
    for name in names:
        if name not in _SEMANTICS:
            raise _unknown_name("memory semantics", name, _SEMANTICS)
    if len(orders := [name for name in names if name in _ORDERS]) > 1:
        hint = "AcquireRelease is both Acquire and Release"
        raise _usage_error(f"memory semantics take one order, not {' and '.join(orders)}", hint)
    return sum(_SEMANTICS[name] for name in names)


# By opcode, what reads a name in each position. The first match counts.
_READERS: dict[str, dict[int, Callable[[str], int]]] = {
    "OpControlBarrier.*": {0: _scope, 1: _scope, 2: _semantics},
    "OpMemoryBarrier": {0: _scope, 1: _semantics},
    "OpAtomicCompareExchange.*": {1: _scope, 2: _semantics, 3: _semantics},
    "OpAtomic.*": {1: _scope, 2: _semantics},
    "OpGroupNonUniform(Partition|QuadAll|QuadAny).*": {},
    "OpGroup.*|OpReadClockKHR": {0: _scope},
}


def resolve(opcode: str, operands: Sequence[_Operand]) -> Iterator[_Operand | Value]:
    """Yield the operands, with a constant in place of each scope or semantics that is not one."""
    readers = next((one for key, one in _READERS.items() if re.fullmatch(key, opcode)), {})
    for position, operand in enumerate(operands):
        if position in readers and isinstance(operand, str):
            yield Value(u32, readers[position](operand))
        elif position in readers and isinstance(operand, int | float):
            yield Value(u32, whole_number("a scope or memory semantics", operand))
        else:
            yield operand
