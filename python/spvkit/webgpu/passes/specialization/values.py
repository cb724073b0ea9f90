"""The values of specialization constants."""

from __future__ import annotations

import math
import struct
from collections.abc import Mapping
from dataclasses import dataclass

from spvkit.ir import Instruction, Module, Type
from spvkit.rewrite import Pass, option, refusal, type_of

Scalar = bool | int | float

SCALARS = ("OpSpecConstant", "OpSpecConstantTrue", "OpSpecConstantFalse")
DERIVED = ("OpSpecConstantOp", "OpSpecConstantComposite", "OpSpecConstantCompositeReplicateEXT")


@dataclass(frozen=True)
class SetSpecConstants(Pass):
    """Change the defaults of specialization constants."""

    constants: Mapping[str, bool | int | float] = option({}, "values, by SpecId or by name")

    wakes_on = ("Decoration.SpecId",)

    def apply(self, module: Module) -> None:
        if not self.constants:
            return
        for spec_id, sharers in by_spec_id(module).items():
            keys = [str(spec_id), *(constant.name for constant in sharers)]
            key = next((key for key in keys if key in self.constants), None)
            if key is not None:
                for constant in sharers:
                    _set_default(constant, self.constants[key])


def by_spec_id(module: Module) -> dict[int, list[Instruction]]:
    groups: dict[int, list[Instruction]] = {}
    for constant in module.decorated("SpecId"):
        if constant.opcode in SCALARS:
            groups.setdefault(int(constant.decorations["SpecId"][0]), []).append(constant)
    return groups


def default_of(constant: Instruction) -> Scalar:
    if constant.opcode != "OpSpecConstant":
        return constant.opcode == "OpSpecConstantTrue"
    value = constant.operands[0]
    return value if isinstance(value, float) else int(value)


def rounded(value: float, width: int | None) -> float:
    """Return the nearest float of a width."""
    layout = {16: "e", 32: "f"}.get(width or 0, "d")
    try:
        return float(struct.unpack(f"<{layout}", struct.pack(f"<{layout}", value))[0])
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def wrapped(value: int, width: int | None, is_signed: bool | None) -> int:
    """Return the integer of a width and signedness that has the same low bits."""
    count: int = 1 << (width or 0)
    bias = count // 2 if is_signed else 0
    return (value + bias) % count - bias


def _set_default(constant: Instruction, given: Scalar) -> None:
    value = _as_type(given, type_of(constant))
    if value is None:
        message = f"{given!r} is not a value of the type of %{constant.id}"
        hint = "correct it under [webgpu.constants] in spvkit.toml"
        raise refusal(constant, "wrong-setting", message, hint)
    if repr(value) == repr(default_of(constant)):
        return
    if isinstance(value, bool):
        constant.replace(f"OpSpecConstant{value}")
    else:
        constant.replace("OpSpecConstant", value)


def _as_type(value: Scalar, type: Type) -> Scalar | None:
    if not isinstance(value, Scalar):
        return None
    if type.kind == "Bool":
        return bool(value) if value in (0, 1) else None
    if type.kind == "Float":
        nearest = rounded(value, type.width)
        return None if math.isinf(nearest) and nearest != value else nearest
    if isinstance(value, float) and not value.is_integer():
        return None
    return int(value) if wrapped(int(value), type.width, type.signed) == value else None
