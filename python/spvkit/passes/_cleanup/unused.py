"""Functions and declarations that no entry point needs."""

from __future__ import annotations

from collections.abc import Iterable
from math import isfinite

from spvkit.errors import Diagnostic
from spvkit.ir import Form, Module
from spvkit.passes._base import OptionlessPass, when, where_unused
from spvkit.passes._host import place_of
from spvkit.passes._values import is_arithmetic

# What these are made of is either needed, or unused and judged for itself.
_HARMLESS = {
    "OpConstant",
    "OpConstantComposite",
    "OpConstantFalse",
    "OpConstantTrue",
    "OpTypeBool",
    "OpTypeFunction",
    "OpTypeMatrix",
    "OpTypeVector",
    "OpTypeVoid",
}
_PLAIN_CLASSES = {"Function", "Input", "Output", "Private", "StorageBuffer", "Uniform", "Workgroup"}


class RemoveUnused(OptionlessPass):
    """Remove unused functions, variables, constants and types, unless all of them are harmless."""

    # The hazard leaves out doubles, which WebGPU lacks.
    _trigger = when("Hazard.non-finite-constants") | where_unused(
        lambda form: not _is_harmless(form) or form.result == "f64"
    )

    def apply(self, module: Module) -> Iterable[Diagnostic]:
        unused = module.unused()
        if all(
            _is_harmless(one.form) and isfinite(one.constant_value or 0) for one in reversed(unused)
        ):
            return ()
        notes = [
            one.diagnostic("unused-resource", f"%{one.id} at {place} is unused, and is removed")
            for one in unused
            if one.opcode == "OpVariable" and (place := place_of(one))
        ]
        module.erase(*unused)
        return notes


def _is_harmless(unused: Form) -> bool:
    match unused.name:
        case "OpTypeInt" | "OpTypeFloat":
            return unused.operands[0] == "32"
        case "OpTypePointer":
            return unused.operands[0] in _PLAIN_CLASSES and is_arithmetic(unused.operands[1])
        case "OpVariable":
            return unused.operands[0] in ("Function", "Private")
        case opcode:
            return opcode in _HARMLESS
