from __future__ import annotations

from dataclasses import dataclass

from spvkit.ir import Form, Instruction, Module
from spvkit.rewrite import Pass
from spvkit.webgpu.passes.instructions.expansion import Expansion, integers_like, substitute

# The sign that the result and then each operand must have: signed, unsigned, any (-), or that of
# the first operand (=).
_SIGNS = {
    name: signs
    for signs, names in {
        "ii": "OpSNegate OpSConvert OpBitFieldSExtract OpShiftRightArithmetic SAbs SSign FindSMsb",
        "uu": "OpUConvert OpBitFieldUExtract OpShiftRightLogical FindUMsb",
        "iii": "OpSDiv OpSRem SMin SMax",
        "uuu": "UMin UMax",
        "iiii": "SClamp",
        "uuuu": "UClamp",
        "=": "OpShiftLeftLogical OpBitCount FindILsb",
        "i": "OpConvertFToS",
        "u": "PackHalf2x16 PackSnorm2x16 PackUnorm2x16 PackSnorm4x8 PackUnorm4x8",
        "-i": "OpConvertSToF",
        "-u": "OpConvertUToF UnpackHalf2x16 UnpackSnorm2x16 UnpackUnorm2x16 UnpackSnorm4x8"
        " UnpackUnorm4x8",
        "--i": "Ldexp",
    }.items()
    for name in names.split()
}


def _mismatches(form: Form) -> dict[int, bool]:
    """Map positions, of which the result's is 0, to whether they must become signed."""
    wanted = _SIGNS[form.name].replace("=", form.operands[0][0] if form.operands else "-")
    shapes = enumerate(zip(wanted, (form.result, *form.operands), strict=False))
    return {place: sign == "i" for place, (sign, shape) in shapes if {sign, shape[0]} == {"i", "u"}}


def _recast(site: Instruction, signs: dict[int, bool]) -> None:
    code = Expansion(site)
    result_type = code.result_type
    offset = 1 if site.opcode == "OpExtInst" else -1
    for place, signed in signs.items():
        if place:
            operand = site.operand_definition(place + offset)
            site.set_operand(place + offset, code.with_sign(operand, signed))
    if 0 in signs:
        type = integers_like(result_type, signs[0])
        result = site.insert_before(site.opcode, *site.operands, type=type)
        substitute(site, code.bitcast(result, result_type))


@dataclass(frozen=True)
class MatchSignedness(Pass):
    """Give integer operations the operand and result types of the sign that they mean."""

    wakes_on = tuple(_SIGNS)

    def apply(self, module: Module) -> None:
        for site, form in module.find_where(_mismatches, *_SIGNS):
            _recast(site, _mismatches(form))
