"""The instructions of GLSL.std.450, with the types that each takes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from spvkit.build._errors import mismatch
from spvkit.build._operators import unify
from spvkit.build._types import (
    Type,
    f32,
    f64,
    i32,
    lane_of,
    part_of,
    scalar_of,
    shaped_like,
    struct,
    u32,
    vector,
)
from spvkit.build._values import Value, coerce, extended, splat
from spvkit.errors import _unknown_name

if TYPE_CHECKING:
    from spvkit.build._unit import Unit

_DOMAINS = {
    "floats": ("f16", "f32", "f64"),
    "f16 or f32": ("f16", "f32"),
    "signed integers": ("i8", "i16", "i32", "i64"),
    "unsigned integers": ("u8", "u16", "u32", "u64"),
    "i32 or u32": ("i32", "u32"),
    "i32": ("i32",),
    "u32": ("u32",),
}
# By domain and number of operands, those whose operands are scalars or vectors of one type.
_FAMILIES = {
    ("floats", 1): "Round RoundEven Trunc FAbs FSign Floor Ceil Fract Sqrt InverseSqrt Length"
    " Normalize ModfStruct FrexpStruct",
    ("floats", 2): "FMin FMax NMin NMax Step Distance Cross Reflect Ldexp",
    ("floats", 3): "FClamp NClamp FMix SmoothStep Fma FaceForward Refract",
    ("f16 or f32", 1): "Radians Degrees Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh"
    " Atanh Exp Log Exp2 Log2",
    ("f16 or f32", 2): "Atan2 Pow",
    ("signed integers", 1): "SAbs SSign",
    ("signed integers", 2): "SMin SMax",
    ("signed integers", 3): "SClamp",
    ("unsigned integers", 2): "UMin UMax",
    ("unsigned integers", 3): "UClamp",
    ("i32 or u32", 1): "FindILsb",
    ("i32", 1): "FindSMsb",
    ("u32", 1): "FindUMsb",
}
_SIGNATURES = {name: key for key, names in _FAMILIES.items() for name in names.split()}
_PACKED = {
    "Snorm4x8": (vector(f32, 4), u32),
    "Unorm4x8": (vector(f32, 4), u32),
    "Snorm2x16": (vector(f32, 2), u32),
    "Unorm2x16": (vector(f32, 2), u32),
    "Half2x16": (vector(f32, 2), u32),
    "Double2x32": (vector(u32, 2), f64),
}
_FIXED = {f"Pack{name}": types for name, types in _PACKED.items()} | {
    f"Unpack{name}": (packed, parts) for name, (parts, packed) in _PACKED.items()
}
_ON_MATRICES = ("Determinant", "MatrixInverse")
# These take the prefix F, S or U from their operands.
_GENERIC = ("Abs", "Sign", "Min", "Max", "Clamp", "Mix")
_NAMES = {name.lower(): name for name in (*_SIGNATURES, *_FIXED, *_ON_MATRICES, *_GENERIC)}


def is_instruction(name: str) -> bool:
    return name.lower() in _NAMES


def call(unit: Unit, given: str, operands: Sequence[object]) -> Value:
    if (name := _NAMES.get(str(given).lower())) is None:
        raise _unknown_name("GLSL.std.450 instruction", given, sorted(_NAMES.values()))
    count = _SIGNATURES.get(f"F{name}" if name in _GENERIC else name, ("", 1))[1]
    if len(operands) != count:
        raise mismatch(f"{name} takes {count} operand{'s' * (count > 1)}, not {len(operands)}")
    if name in _FIXED:
        return extended(unit, _FIXED[name][1], name, coerce(operands[0], _FIXED[name][0]))
    has_odd_last = name in ("Ldexp", "Refract")
    values = unify(name, *(operands[:-1] if has_odd_last else operands))
    type = values[0].type
    if name in _GENERIC:
        specific = lane_of(type).kind[0].upper() + name
        name = specific if specific in _SIGNATURES else f"F{name}"
    _check(name, type)
    if has_odd_last:
        wanted = shaped_like(type, i32) if name == "Ldexp" else lane_of(type)
        last = operands[-1]
        values.append(coerce(splat(last, wanted) if isinstance(last, Value) else last, wanted))
    return extended(unit, _result_type(name, type), name, *values)


def _check(name: str, type: Type) -> None:
    if name in _ON_MATRICES:
        if type.kind != "matrix" or type.length != part_of(type).length:
            raise mismatch(f"{name} takes a square matrix, not {type}")
    elif repr(lane_of(type)) not in _DOMAINS[domain := _SIGNATURES[name][0]]:
        raise mismatch(f"{name} takes {domain}, not {type}")
    elif name == "Cross" and type.length != 3:
        raise mismatch(f"Cross takes vectors of three, not {type}")


def _result_type(name: str, type: Type) -> Type:
    match name:
        case "Length" | "Distance" | "Determinant":
            return scalar_of(type)
        case "ModfStruct":
            return struct(fraction=type, whole=type)
        case "FrexpStruct":
            return struct(significand=type, exponent=shaped_like(type, i32))
    return type
