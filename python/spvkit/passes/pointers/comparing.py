"""Turns a comparison of pointers into one of their coordinates."""

from __future__ import annotations

from spvkit.ir import Instruction
from spvkit.passes.pointers.coordinates import CoordinateBuilder, Coordinates
from spvkit.passes.pointers.places import NULL, Index, Place, joined
from spvkit.rewrite import type_of


def compare(
    code: CoordinateBuilder, comparison: Instruction, first: Coordinates, second: Coordinates
) -> None:
    shared = [place for place in first.indices if place in second.indices]
    if comparison.opcode == "OpPtrDiff":
        # A difference is defined only within one array.
        result = code.constant(0, type_of(comparison))
        for count, place in enumerate(place for place in shared if place != NULL):
            ends = _alike(code, first.indices[place][-1], second.indices[place][-1])
            difference = code.binary("OpISub", *ends)
            difference = code.as_index(difference, type_of(comparison))
            result = (
                code.choose(code.is_at(first, place), difference, result) if count else difference
            )
    else:
        tests = [_both_at(code, first, second, place) for place in shared]
        result = _combined(code, "OpLogicalOr", tests, if_empty=False)
    is_negated = comparison.opcode == "OpPtrNotEqual"
    comparison.replace("OpLogicalNot" if is_negated else "OpCopyObject", result)


def _both_at(
    code: CoordinateBuilder, first: Coordinates, second: Coordinates, place: Place
) -> Instruction:
    tests = [code.is_at(side, place) for side in (first, second) if side.choice]
    for pair in zip(first.indices[place], second.indices[place], strict=True):
        tests.append(code.compare("OpIEqual", *_alike(code, *pair)))
    return _combined(code, "OpLogicalAnd", tests, if_empty=True)


def _combined(
    code: CoordinateBuilder, opcode: str, tests: list[Instruction], *, if_empty: bool
) -> Instruction:
    result = tests[0] if tests else code.constant(if_empty, code.module.get_type("Bool"))
    for test in tests[1:]:
        result = code.compare(opcode, result, test)
    return result


def _alike(code: CoordinateBuilder, first: Instruction, second: Instruction) -> list[Instruction]:
    type = joined(Index(type_of(first)), Index(type_of(second))).type
    return [code.as_index(index, type) for index in (first, second)]
