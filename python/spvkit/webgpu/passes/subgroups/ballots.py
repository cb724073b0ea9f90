"""Arithmetic on ballots, which are 128 bits in four words."""

from __future__ import annotations

from functools import partial, reduce

from spvkit.ir import Instruction
from spvkit.rewrite import Builder, type_of
from spvkit.webgpu.passes.subgroups.code import WORD, Library, ballot_type, bits_at, words
from spvkit.webgpu.passes.subgroups.uses import LANE, SIZE

_STARTS = range(0, 4 * WORD, WORD)
# The lanes that each selects run from its first bound up to its second, which is left out.
_MASKS = {
    "SubgroupEqMask": ("own", "next"),
    "SubgroupGeMask": ("own", "size"),
    "SubgroupGtMask": ("next", "size"),
    "SubgroupLeMask": (None, "next"),
    "SubgroupLtMask": (None, "own"),
}
_COUNTED = {"Reduce": "size", "InclusiveScan": "next", "ExclusiveScan": "own"}


def mask(code: Builder, library: Library, built_in: str) -> Instruction:
    start, end = _MASKS[built_in]
    below = _below(code, library, end)
    return code.binary("OpBitwiseXor", below, _below(code, library, start)) if start else below


def has_bit(code: Builder, ballot: Instruction, lane: Instruction) -> Instruction:
    return code.compare("OpINotEqual", bits_at(code, ballot, lane, 1), 0)


def count(code: Builder, library: Library, operation: str, ballot: Instruction) -> Instruction:
    kept = code.binary("OpBitwiseAnd", ballot, _below(code, library, _COUNTED[operation]))
    return reduce(partial(code.binary, "OpIAdd"), code.components(code.unary("OpBitCount", kept)))


def lowest(code: Builder, ballot: Instruction) -> Instruction:
    # A word with no bit gives all ones, which stay the greatest number.
    places = code.binary("OpBitwiseOr", code.glsl("FindILsb", ballot), words(code, _STARTS))
    return reduce(partial(code.glsl, "UMin"), code.components(places))


def highest(code: Builder, library: Library, ballot: Instruction) -> Instruction:
    kept = code.binary("OpBitwiseAnd", ballot, _below(code, library, "size"))
    places = code.binary("OpBitwiseOr", code.glsl("FindUMsb", kept), words(code, _STARTS))
    # As a signed number, all ones are the least.
    signed = code.components(code.with_sign(places, True))
    return code.word(reduce(partial(code.glsl, "SMax"), signed))


def _below(code: Builder, library: Library, bound: str) -> Instruction:
    end = library.built_in(code, SIZE if bound == "size" else LANE)
    if bound == "next":
        end = code.binary("OpIAdd", end, 1)
    return library.call(code, "lanes_below", ballot_type(code.module), _lanes_below, end=end)


def _lanes_below(code: Builder, end: Instruction) -> Instruction:
    starts = words(code, _STARTS)
    ends = code.construct(type_of(starts), *[end] * len(_STARTS))
    counts = code.binary("OpISub", code.glsl("UMax", ends, starts), starts)
    shift = code.binary("OpBitwiseAnd", counts, WORD - 1)
    partly = code.binary("OpISub", code.binary("OpShiftLeftLogical", 1, shift), 1)
    return code.select(code.compare("OpULessThan", counts, WORD), partly, ~0)
