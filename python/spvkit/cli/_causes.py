"""Reduces a diagnostic's message to its cause, which is the same in every file that has it."""

from __future__ import annotations

import re
from typing import NamedTuple

from spvkit.errors import Diagnostic

_READ_CHARACTERS = 1000
# Their messages differ only in where the fault showed.
_CODES_WITH_ONE_CAUSE = ("truncated", "different", "aliased-binding")

# What comes before the cause, and says no more than the code does.
_PREFIX = re.compile(
    r"""
    WebGPU[ ](cannot[ ]express|needs[ ]the[ ]feature)[ ]
    | (naga[ ])?cannot[ ]\w+[ ]it:[ ]
    | spirv-val[ ]rejects[ ]it[ ]for[ ]\S+[ ](line[ ]\d+:[ ])?
    | WebGPU[ ]rejects[ ][^:]+:[ ](.*[ ]is[ ]invalid:[ ])?  # naga lists what encloses the fault
    """,
    re.VERBOSE,
)
# spirv-val ends with the instruction that it blames.
_INSTRUCTION = re.compile(r" (%\S+ = Op|Op\w+ (\w+ )?%).*")
_OPERAND = re.compile(
    r"""
    %[^\s,:;)]+
    | (?<!\w)( '[^']*' | "(\\.|[^"\\])*" | `[^`]*` )
    | \[\d+\]
    # A number, but not one that is part of a word, as in `64-bit`, `2D` or `rg32float`.
    | (?<![\w-]) -?( 0x[0-9a-fA-F]+ | \d+([.,]\d+)*(e[-+]?\d+)? ) (?![\w-])
    # The names that messages give without quotes.
    | ^.+(?=[ ]is[ ]no[ ]longer[ ]) | (?<=the[ ]resource[ ])[^:]+(?=:)
    """,
    re.VERBOSE,
)
_OPERAND_LIST = re.compile(r"\.\.\.((,| and| or| ->)? \.\.\.)+")


class Cause(NamedTuple):
    code: str
    detail: str = ""
    """What sets it apart from the code's other causes."""
    is_named: bool = False
    """Whether to show the detail even where the code has no other cause."""


def cause_of(diagnostic: Diagnostic) -> Cause:
    code, message = diagnostic.code, diagnostic.message[:_READ_CHARACTERS]
    if code in _CODES_WITH_ONE_CAUSE:
        return Cause(code)
    detail = message.partition("\n")[0]
    if prefix := _PREFIX.match(detail):
        detail = detail[prefix.end() :]
    if code == "missing-feature":
        detail = detail.partition(" for ")[0]
    if code == "spirv-val":
        detail = _INSTRUCTION.sub("", detail)
    return Cause(code, _OPERAND_LIST.sub("...", _OPERAND.sub("...", detail)), bool(prefix))
