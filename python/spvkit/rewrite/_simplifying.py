"""Dead-code removal and constant propagation, each over the whole module."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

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
    with module.transaction():
        return _native.remove_dead_code(module._handle, _slots(module, kept))


def fold_constants(module: Module) -> tuple[int, int]:
    """Fold the values and the branches that constants decide, and return how many of each."""
    with module.transaction():
        return _native.fold_constants(module._handle)


def compute_integer(opcode: str, width: int, operands: Iterable[tuple[int, int]]) -> int | None:
    """Return the bits of an operation's result, or `None` if it is undefined or not arithmetic.

    Each operand is an integer's bits, unsigned, and its width. A Boolean has the width 1.
    """
    return _native.compute_integer(opcode, width, list(operands))


def known_arguments(
    module: Module, calls: Mapping[Instruction, Sequence[Instruction]], *, inputs: bool = False
) -> dict[Instruction, tuple[Hashable, ...]]:
    """Say what each call knows of some of its arguments, or of Private variables.

    Two answers are equal if the same is known, and `None` means nothing. A pointer stands for what
    it points to. With `inputs`, being a copy of an input counts. Calls that never run are left out.
    """
    asked = [(_slots(module, [call])[0], _slots(module, own)) for call, own in calls.items()]
    answers = _native.known_arguments(module._handle, asked, inputs)
    return {
        call: tuple(one or None for one in known)
        for call, known in zip(calls, answers, strict=True)
        if known is not None
    }


class InputPart(NamedTuple):
    """The float that some indices select from an Input variable."""

    variable: Instruction
    path: tuple[int, ...]


def input_sources(
    module: Module, values: Sequence[Instruction]
) -> dict[Instruction, list[InputPart | None]]:
    """Say of each component of scalars and vectors which input it is a copy of.

    That is `None` for a constant. A value with any other component is left out.
    """
    answers = _native.input_sources(module._handle, _slots(module, values))
    return {
        value: [
            None if slot is None else InputPart(Instruction(module, slot), tuple(path))
            for slot, path in sources
        ]
        for value, sources in zip(values, answers, strict=True)
        if sources is not None
    }


def _slots(module: Module, instructions: Iterable[Instruction]) -> list[int]:
    return [_native.slot_in(module, one, Instruction) for one in instructions]
