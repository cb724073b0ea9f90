"""Turns a comparison of pointers into one of their coordinates."""

from __future__ import annotations

from spvkit.ir import Instruction
from spvkit.passes._direct_access.coordinates import Coordinates, Writer
from spvkit.passes._direct_access.places import NULL, Index, Place, joined
from spvkit.passes._values import type_of


def compare(
    writer: Writer, comparison: Instruction, first: Coordinates, second: Coordinates
) -> None:
    shared = [place for place in first.indices if place in second.indices]
    if comparison.opcode == "OpPtrDiff":
        # A difference is defined only within one array.
        result = writer.constant(0, type_of(comparison))
        for count, place in enumerate(place for place in shared if place != NULL):
            ends = _alike(writer, first.indices[place][-1], second.indices[place][-1])
            difference = writer.emit("OpISub", *ends, type=type_of(ends[0]))
            difference = writer.convert(difference, type_of(comparison))
            result = (
                writer.select(writer.is_at(first, place), difference, result)
                if count
                else difference
            )
    else:
        tests = [_both_at(writer, first, second, place) for place in shared]
        result = _combined(writer, "OpLogicalOr", tests, if_empty=False)
    is_negated = comparison.opcode == "OpPtrNotEqual"
    comparison.replace("OpLogicalNot" if is_negated else "OpCopyObject", result)


def _both_at(writer: Writer, first: Coordinates, second: Coordinates, place: Place) -> Instruction:
    tests = [writer.is_at(side, place) for side in (first, second) if side.choice]
    for pair in zip(first.indices[place], second.indices[place], strict=True):
        tests.append(writer.test("OpIEqual", *_alike(writer, *pair)))
    return _combined(writer, "OpLogicalAnd", tests, if_empty=True)


def _combined(
    writer: Writer, opcode: str, tests: list[Instruction], *, if_empty: bool
) -> Instruction:
    result = tests[0] if tests else writer.constant(if_empty, writer.module.get_type("Bool"))
    for test in tests[1:]:
        result = writer.test(opcode, result, test)
    return result


def _alike(writer: Writer, first: Instruction, second: Instruction) -> list[Instruction]:
    type = joined(Index(type_of(first)), Index(type_of(second))).type
    return [writer.convert(index, type) for index in (first, second)]
