"""What calling a type does."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from spvkit.build._errors import mismatch
from spvkit.build._types import (
    NUMBERS,
    Type,
    is_scalar,
    lane_of,
    part_of,
    shaped_like,
    value_type,
)
from spvkit.build._values import Value, as_value, coerce, compute, splat, unit_of

_CONVERSIONS = {
    ("float", "float"): "OpFConvert",
    ("float", "signed"): "OpConvertFToS",
    ("float", "unsigned"): "OpConvertFToU",
    ("signed", "float"): "OpConvertSToF",
    ("unsigned", "float"): "OpConvertUToF",
    ("signed", "signed"): "OpSConvert",
    ("unsigned", "unsigned"): "OpUConvert",
}


def construct(type: Type, parts: Sequence[object], members: Mapping[str, object]) -> Value:
    value_type(type)
    if members:
        names = [name for name, _ in type.members[len(parts) :]]
        if set(members) != set(names):
            raise mismatch(
                f"{type} needs {', '.join(names) or 'no names'}, not {', '.join(members)}"
            )
        return coerce([*parts, *(members[name] for name in names)], type)
    if not parts:
        return (
            coerce(False if type.kind == "bool" else 0, type)
            if is_scalar(type)
            else Value(type, None)
        )
    if len(parts) > 1:
        return coerce(_flattened(parts) if type.kind == "vector" else parts, type)
    value = as_value(parts[0])
    if value is not None and (value.type == type or is_scalar(lane_of(type))):
        return _convert(value, type)
    is_only_part = type.length == 1 and (
        value is not None or not isinstance(parts[0], list | tuple)
    )
    return coerce([parts[0]] if is_only_part else parts[0], type)


def _flattened(parts: Sequence[object]) -> list[object]:
    """A vector may be made from shorter ones."""
    flat: list[object] = []
    for part in parts:
        flat.extend(part if isinstance(part, Value) and part.type.kind == "vector" else [part])
    return flat


def _convert(value: Value, type: Type) -> Value:
    if value.type == type:
        return value
    if type.kind == "vector" and is_scalar(value.type):
        return splat(_convert(value, part_of(type)), type)
    old, new = lane_of(value.type), lane_of(type)
    if not is_scalar(old) or shaped_like(value.type, new) != type:
        raise mismatch(f"{value.type} cannot be converted to {type}")
    if new.kind == "bool":
        return value != 0
    unit = unit_of(value)
    if old.kind == "bool":
        return compute(unit, type, "OpSelect", value, coerce(1, type), coerce(0, type))
    if opcode := _CONVERSIONS.get((old.kind, new.kind)):
        return compute(unit, type, opcode, value)
    # The width changes first, so that a signed number is extended by its sign.
    resized = _convert(value, shaped_like(type, Type(old.kind, new.width)))
    return compute(unit, type, "OpBitcast", resized)


def bitcast(value: Value, type: Type) -> Value:
    sizes = {lane_of(one).width * (one.length or 1) for one in (value.type, value_type(type))}
    if len(sizes) > 1 or any(lane_of(one).kind not in NUMBERS for one in (value.type, type)):
        raise mismatch(f"bitcast needs numbers of one size, not {value.type} and {type}")
    return value if value.type == type else compute(unit_of(value), type, "OpBitcast", value)
