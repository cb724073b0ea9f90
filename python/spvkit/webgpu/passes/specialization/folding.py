"""Works out a derived specialization constant whose operands are all ordinary constants."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from spvkit.ir import Instruction, Type
from spvkit.rewrite import part_count, refusal, scalar_of, type_of
from spvkit.webgpu.passes.composite_types import MOST_PARTS
from spvkit.webgpu.passes.specialization.values import Scalar, rounded, wrapped

_UNDEFINED_COMPONENT = 0xFFFFFFFF
_SMALLEST_NORMAL_HALF = 2.0**-14


def _quotient(left: int, right: int) -> int:
    return abs(left) // abs(right) * (-1 if (left < 0) != (right < 0) else 1)


def _quantize(value: float) -> float:
    half = rounded(value, 16)
    return math.copysign(0.0, value) if abs(half) < _SMALLEST_NORMAL_HALF else half


_ORDERS = {
    "LessThan": operator.lt,
    "LessThanEqual": operator.le,
    "GreaterThan": operator.gt,
    "GreaterThanEqual": operator.ge,
}
_SIGNED: dict[str, Callable[..., Any]] = {
    "OpSConvert": operator.pos,
    "OpSDiv": _quotient,
    "OpSRem": lambda left, right: left - right * _quotient(left, right),
    "OpSMod": operator.mod,
    "OpShiftRightArithmetic": lambda value, count: value >> count % 64,
    **{f"OpS{name}": compare for name, compare in _ORDERS.items()},
}
_OPERATIONS: dict[str, Callable[..., Any]] = {
    **_SIGNED,
    **{f"OpU{name}": compare for name, compare in _ORDERS.items()},
    "OpUConvert": operator.pos,
    "OpFConvert": operator.pos,
    "OpQuantizeToF16": _quantize,
    "OpSNegate": operator.neg,
    "OpNot": operator.invert,
    "OpIAdd": operator.add,
    "OpISub": operator.sub,
    "OpIMul": operator.mul,
    "OpUDiv": operator.floordiv,
    "OpUMod": operator.mod,
    "OpShiftLeftLogical": lambda value, count: value << count % 64,
    "OpShiftRightLogical": lambda value, count: value >> count % 64,
    "OpBitwiseAnd": operator.and_,
    "OpBitwiseOr": operator.or_,
    "OpBitwiseXor": operator.xor,
    "OpLogicalAnd": operator.and_,
    "OpLogicalOr": operator.or_,
    "OpLogicalNot": operator.not_,
    "OpLogicalEqual": operator.eq,
    "OpLogicalNotEqual": operator.ne,
    "OpIEqual": operator.eq,
    "OpINotEqual": operator.ne,
    "OpSelect": lambda condition, chosen, other: chosen if condition else other,
}


def fold(derived: Instruction) -> None:
    """Make it an ordinary constant. What SPIR-V leaves undefined becomes zero."""
    if derived.opcode != "OpSpecConstantOp":
        derived.replace(derived.opcode.replace("Spec", ""), *derived.operands)
        return
    try:
        result = _result(derived)
    except (IndexError, KeyError, TypeError, ValueError):
        message = f"the value of %{derived.id} cannot be worked out"
        raise refusal(derived, "spec-constant", message) from None
    derived.replace(result.opcode, *result.operands)


def _result(derived: Instruction) -> Instruction:
    module, type, inputs = derived.module, type_of(derived), derived.operand_definitions
    opcode = str(derived.operands[0])
    literals = [int(literal) for literal in derived.operands[1 + len(inputs) :]]
    if opcode == "OpCompositeExtract":
        return _descend(inputs[0], literals)[-1]
    if opcode == "OpCompositeInsert":
        return _insert(inputs[0], inputs[1], literals)
    if opcode == "OpVectorShuffle":
        pool = [*_parts(inputs[0]), *_parts(inputs[1])]
        chosen = [
            _zero(type.part(0)) if at == _UNDEFINED_COMPONENT else pool[at] for at in literals
        ]
        return module.constant(type, chosen)
    if opcode == "OpSelect" and type_of(inputs[0]).kind == "Bool":
        return inputs[1] if inputs[0].constant_value else inputs[2]
    if type.kind != "Vector":
        return module.constant(type, _calculate(opcode, inputs, type))
    lanes = zip(*map(_parts, inputs), strict=True)
    return module.constant(type, [_calculate(opcode, lane, scalar_of(type)) for lane in lanes])


def _calculate(opcode: str, inputs: Sequence[Instruction], type: Type) -> Scalar:
    try:
        result = _OPERATIONS[opcode](*[_number(one, opcode in _SIGNED) for one in inputs])
    except ZeroDivisionError:
        result = 0
    if type.kind == "Int":
        return wrapped(result, type.width, type.signed)
    return rounded(result, type.width) if type.kind == "Float" else bool(result)


def _number(constant: Instruction, is_signed: bool) -> Scalar:
    value, type = constant.constant_value or 0, type_of(constant)
    if type.kind == "Int":
        return wrapped(int(value), type.width, is_signed)
    # `or` would lose the sign of a zero.
    return value if constant.constant_value is None else constant.constant_value


def _zero(type: Type) -> Instruction:
    if type.kind in ("Bool", "Int", "Float"):
        return type.module.constant(type, False if type.kind == "Bool" else 0)
    return type.module.declare("OpConstantNull", type=type)


def _parts(composite: Instruction) -> list[Instruction]:
    if composite.opcode == "OpConstantComposite":
        return list(composite.operand_definitions)
    type = type_of(composite)
    count = count_to_write(type)
    if composite.opcode == "OpConstantCompositeReplicateEXT":
        return [composite.operand_definition(0)] * count
    return [_zero(type.part(index)) for index in range(count)]


def count_to_write(type: Type) -> int:
    count = part_count(type)
    if count is None or count > MOST_PARTS:
        message = f"a constant of the type %{type.id} cannot be written out part by part"
        raise refusal(type, "spec-constant", message)
    return count


def _descend(composite: Instruction, path: Sequence[int]) -> list[Instruction]:
    """Return the composite, and each part on the way down."""
    levels = [composite]
    for index in path:
        whole = levels[-1]
        is_listed = whole.opcode == "OpConstantComposite"
        levels.append(whole.operand_definition(index) if is_listed else _parts(whole)[index])
    return levels


def _insert(part: Instruction, composite: Instruction, path: Sequence[int]) -> Instruction:
    for level, index in reversed(list(zip(_descend(composite, path), path, strict=False))):
        parts = _parts(level)
        parts[index] = part
        part = level.module.constant(type_of(level), parts)
    return part
