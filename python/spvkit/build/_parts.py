"""Indexes, members and swizzles."""

from __future__ import annotations

from spvkit import ir
from spvkit.build import _references
from spvkit.build._errors import mismatch, no_member, whole_number
from spvkit.build._types import INTEGERS, Type, is_scalar, part_of, u32, vector
from spvkit.build._values import Value, as_value, compose, compute, unit_of

_COMPONENTS = ("xyzw", "rgba")


def position(type: Type, index: object) -> int | Value:
    """Check an index into a type. It is negative only if it counts from an unknown length."""
    if is_scalar(type) and not isinstance(index, str):
        raise mismatch(f"{type} has no parts")
    if isinstance(index, str):
        found = positions(type, index)
        if len(found) > 1:
            raise mismatch(f"{index!r} is more than one component", "use them one at a time")
        return found[0]
    if (value := as_value(index)) is None:
        length = type.length or 2**31
        number = whole_number(f"an index into {type}", index, -length, length - 1)
        return number % type.length if type.length else number
    if value.type.kind not in INTEGERS:
        raise mismatch(f"an index is an integer, not {value.type}")
    if not isinstance(value._source, ir.Instruction):
        return position(type, value._source or 0)
    if type.kind == "struct":
        raise mismatch("a struct's member is chosen by name, not by a shader value")
    # SPIR-V reads an index as signed.
    return u32(value) if value.type.kind == "unsigned" and value.type.width < 32 else value


def positions(type: Type, name: str) -> list[int]:
    """Return the member or the components that a name selects."""
    names = [member for member, _ in type.members]
    if name in names:
        return [names.index(name)]
    for letters in _COMPONENTS if type.kind == "vector" and 1 <= len(name) <= 4 else ():
        if set(name) <= set(letters[: type.length]):
            return [letters.index(letter) for letter in name]
    hint = "use get() and set() on a variable, and convert as in f32(x)"
    raise no_member(f"{type} has no member {name!r}", hint if is_scalar(type) else None)


def named(whole: Value, name: str) -> Value:
    found = positions(whole.type, name)
    if len(found) == 1:
        return extract(whole, found[0])
    type = vector(part_of(whole.type), len(found))
    if not isinstance(whole._source, ir.Instruction):
        return compose(type, [extract(whole, index) for index in found])
    return compute(unit_of(whole), type, "OpVectorShuffle", whole, whole, *found)


def extract(whole: Value, index: object) -> Value:
    step, source = position(whole.type, index), whole._source
    if isinstance(step, int) and not (whole.type._specialized_length and source):
        type = part_of(whole.type, step)
        if isinstance(source, ir.Instruction):
            return compute(unit_of(whole), type, "OpCompositeExtract", whole, step)
        return Value(type, source[step] if isinstance(source, tuple) else None, whole._unit)
    unit = unit_of(whole, step)
    if whole.type.kind == "vector":
        return compute(unit, part_of(whole.type), "OpVectorExtractDynamic", whole, step)
    # Only memory can be indexed by a value, or past what may turn out to be the end.
    return _references.local(unit, whole).at(step).get()


def insert(whole: Value, step: int | Value, part: Value) -> Value:
    """Return a vector with one component changed."""
    unit = unit_of(whole)
    if isinstance(step, int):
        return compute(unit, whole.type, "OpCompositeInsert", part, whole, step)
    return compute(unit, whole.type, "OpVectorInsertDynamic", whole, part, step)
