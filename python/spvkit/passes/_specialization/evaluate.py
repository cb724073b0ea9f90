"""Moves the work on specialization constants into the functions."""

from __future__ import annotations

from collections.abc import Iterable

from spvkit.ir import Id, Instruction, Module
from spvkit.passes._base import OptionlessPass, when
from spvkit.passes._code import Code
from spvkit.passes._entry_code import at_start, store_initializer, users_by_function
from spvkit.passes._notes import refusal
from spvkit.passes._reaching import flood
from spvkit.passes._specialization.folding import count_to_write
from spvkit.passes._specialization.freeze import demands
from spvkit.passes._specialization.values import DERIVED, SCALARS
from spvkit.passes._values import FREEZE_HINT, type_of

# These can fail when a pipeline is made, if one operand is known by then.
_FRAGILE = (
    *("Div", "Mod", "Rem", "Logical", "Arithmetic", "AccessChain", "Dynamic", "ExtInst"),
    *("OpBitFieldInsert", "OpBitFieldSExtract", "OpBitFieldUExtract"),
)
_OPAQUE = ("OpLoad", "OpPhi", "OpFunctionCall", "OpVariable")


class EvaluateSpecConstants(OptionlessPass):
    """Compute specialization operations and composites in the functions that use them."""

    _trigger = when(*DERIVED)

    def apply(self, module: Module) -> None:
        derived = module.find(*DERIVED)
        if not derived:
            return
        for constant in derived:
            if reason := next(demands(constant), None):
                message = f"%{constant.id} must be a constant, since {reason}"
                raise refusal(constant, "spec-constant", message, FREEZE_HINT)
            for user in constant.users:
                if user.opcode == "OpVariable" and len(user.operands) > 1:
                    store_initializer(user)
        positions = {constant: position for position, constant in enumerate(derived)}
        for function, users in users_by_function(derived).items():
            code = at_start(function)
            values: dict[Instruction, Instruction] = {}
            for constant in sorted(_with_sources(users), key=positions.__getitem__):
                inputs = [values.get(source, source) for source in constant.operand_definitions]
                values[constant] = _compute(constant, inputs, code)
            for constant, own_users in users.items():
                constant.replace_uses(values[constant], users=own_users)
        module.erase(*derived)


class ShieldOverrides(OptionlessPass):
    """Read an override through a variable where some value of it would fail the pipeline."""

    _trigger = when(*SCALARS)

    def apply(self, module: Module) -> None:
        for override in module.find(*SCALARS):
            if not _is_exposed(override) or any(demands(override)):
                continue
            copy = module.add_variable(type_of(override), "Private", override)
            for function, users in users_by_function([override]).items():
                if readers := [user for user in users[override] if user.opcode != "OpVariable"]:
                    override.replace_uses(at_start(function).load(copy), users=readers)


def _with_sources(roots: Iterable[Instruction]) -> set[Instruction]:
    return flood(
        roots, lambda user: (one for one in user.operand_definitions if one.opcode in DERIVED)
    )


def _compute(constant: Instruction, inputs: list[Instruction], code: Code) -> Instruction:
    type = type_of(constant)
    if constant.opcode == "OpSpecConstantOp":
        opcode, *rest = constant.operands
        literals = [operand for operand in rest if not isinstance(operand, Id)]
        return code.add(str(opcode), *inputs, *literals, type=type)
    repeats = count_to_write(type) if "Replicate" in constant.opcode else 1
    return code.add("OpCompositeConstruct", *inputs * repeats, type=type)


def _is_exposed(override: Instruction) -> bool:
    """Say whether it reaches a fragile operation by way of constant expressions alone."""
    waiting, known = [override], {override}
    while waiting:
        for user in waiting.pop().users:
            opcode = user.opcode
            if opcode.endswith(_FRAGILE):
                return True
            if user.id is None or user in known or opcode in _OPAQUE or not user.function:
                continue
            if not any(source.opcode in _OPAQUE for source in user.operand_definitions):
                if opcode.startswith(("OpF", "OpConvert", "OpVectorTimes", "OpDot")):
                    # A float that overflows is an error too.
                    return True
                known.add(user)
                waiting.append(user)
    return False
