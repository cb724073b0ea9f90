"""Specialization constants that WebGPU cannot leave open."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from spvkit.errors import Diagnostic, RefusalError
from spvkit.ir import Id, Instruction, Module, Type
from spvkit.rewrite import (
    CHAINS,
    AccessPath,
    Pass,
    refusal,
    scalar_of,
    type_of,
)
from spvkit.webgpu.facts import Frozen, record_note
from spvkit.webgpu.passes.inexpressible import RefuseInexpressible
from spvkit.webgpu.passes.specialization.values import DERIVED, SCALARS, by_spec_id, default_of

_HIGHEST_ID = 65535
# The operands that must be constants, by the start of the opcode. The first match counts.
_FIXED_OPERANDS = (
    ("OpType", slice(None), "it sizes a type"),
    ("OpExecutionModeId", slice(None), "it sets an execution mode, such as the workgroup size"),
    ("OpControlBarrier", slice(None), "it is an operand of a barrier"),
    ("OpMemoryBarrier", slice(None), "it is an operand of a barrier"),
    ("OpAtomicCompareExchange", slice(1, 4), "it is the scope or semantics of an atomic"),
    ("OpAtomic", slice(1, 3), "it is the scope or semantics of an atomic"),
    ("OpImageGather", slice(2, 3), "it is the component of a gather"),
)
# How many ids follow each image operand that comes before the offsets.
_IDS_BEFORE_OFFSET = {"Bias": 1, "Lod": 1, "Grad": 2}


@dataclass(frozen=True)
class FreezeSpecConstants(Pass):
    """Fix at its default each specialization constant that cannot be an override."""

    wakes_on = (*SCALARS, *DERIVED)

    def apply(self, module: Module) -> Iterable[Diagnostic]:
        constants = module.find(*SCALARS, *DERIVED)
        if not constants:
            return ()
        if module.find("OpConstantSizeOfEXT"):
            # Only a driver knows a descriptor's size, so name the feature before folding fails.
            RefuseInexpressible().apply(module)
        groups = by_spec_id(module)
        reasons = _reasons(constants)
        notes, open_constants = [], set()
        for spec_id, sharers in groups.items():
            reason = next(filter(None, map(reasons.get, sharers)), _conflict(spec_id, sharers))
            if reason:
                notes += [_note(constant, spec_id, reason) for constant in sharers]
            else:
                open_constants.update(sharers)
        others = [constant for constant in constants if constant not in open_constants]
        for constant in others:
            _close(constant)
        for constant in others:
            _check_uses(constant)
        for first, *duplicates in groups.values():
            if first in open_constants:
                for duplicate in duplicates:
                    _derive(duplicate, first)
        return notes


def _reasons(constants: Iterable[Instruction]) -> dict[Instruction, str]:
    """Say why each must be frozen, if it must."""
    reasons = {one: reason for one in constants if (reason := next(demands(one), None))}
    waiting = list(reasons)
    while waiting:
        constant = waiting.pop()
        for source in constant.operand_definitions:
            if source.opcode.startswith("OpSpec") and source not in reasons:
                reasons[source] = reasons[constant]
                waiting.append(source)
    return reasons


def demands(constant: Instruction) -> Iterator[str]:
    """Yield the reasons why it must have its value before the pipeline is made."""
    scalar = scalar_of(type_of(constant))
    is_half_operation = scalar.kind == "Float" and scalar.width == 16 and constant.opcode in DERIVED
    if scalar.width not in (None, 32) and not is_half_operation:
        yield f"WebGPU has no overrides of {scalar.width} bits"
    if constant.opcode == "OpSpecConstant" and not math.isfinite(default_of(constant)):
        yield "WebGPU has no overrides that are infinite or NaN"
    if "BuiltIn" in constant.decorations:
        yield "it sets the workgroup size"
    for user in constant.users:
        opcode = user.opcode
        for start, positions, reason in _FIXED_OPERANDS:
            if opcode.startswith(start):
                if any(
                    isinstance(one, Id) and one == constant.id for one in user.operands[positions]
                ):
                    yield reason
                break
        if opcode.startswith("OpImage") and _constant_offset(user) == constant:
            yield "it is the offset of an image access"
        if any(type.kind == "Struct" for _, type in _indexed_by(constant, user)):
            yield "it selects a member of a struct"


def _constant_offset(access: Instruction) -> Instruction | None:
    for position, operand in enumerate(access.operands):
        if isinstance(operand, str) and "ConstOffset" in operand:
            skipped = sum(_IDS_BEFORE_OFFSET.get(name, 0) for name in operand.split("|"))
            return access.operand_definition(position + 1 + skipped)
    return None


def _indexed_by(constant: Instruction, user: Instruction) -> Iterator[tuple[int, Type]]:
    """Yield each place where an access chain has it as an index, with what it selects from."""
    if user.opcode not in CHAINS:
        return
    base, *indices = user.operand_definitions
    # Past a member that is still to be folded, the types are not known.
    with suppress(RefusalError):
        for position, step in enumerate(AccessPath(base, tuple(indices)).steps(), 1):
            if step.index == constant:
                yield position, step.composite


def _conflict(spec_id: int, sharers: list[Instruction]) -> str | None:
    if spec_id > _HIGHEST_ID:
        return f"WebGPU has no ids above {_HIGHEST_ID}"
    forms = {(one.opcode, type_of(one).kind, one.words[3:]) for one in sharers}
    return "constants of other types or defaults share its id" if len(forms) > 1 else None


def _note(constant: Instruction, spec_id: int, reason: str) -> Frozen:
    value = default_of(constant)
    message = f"%{constant.id} is frozen at {value}, since {reason}"
    hint = f'to choose the value, add `"{spec_id}" = ...` under [webgpu.constants] in spvkit.toml'
    fields = {"spec_id": spec_id, "name": constant.name, "value": value}
    return record_note(Frozen, constant, "frozen-constant", message, hint, **fields)


def _close(constant: Instruction) -> None:
    """Make it an ordinary constant, unless it depends on one that stays open."""
    if constant.opcode in SCALARS:
        constant.undecorate("SpecId")
    elif any(source.opcode.startswith("OpSpec") for source in constant.operand_definitions):
        return
    if constant.opcode == "OpSpecConstantOp":
        constant.fold()
    else:
        constant.replace(constant.opcode.replace("Spec", ""), *constant.operands)


def _check_uses(constant: Instruction) -> None:
    if (value := constant.constant_value) is None:
        return
    for user in constant.users:
        if user.opcode == "OpTypeArray" and value < 1:
            message = f"the array would have {value} elements"
            hint = "give its constants other values under [webgpu.constants] in spvkit.toml"
            raise refusal(user, "wrong-setting", message, hint)
        # Code for other values may index out of bounds. It never runs, but naga rejects it.
        for position, type in list(_indexed_by(constant, user)):
            if type.length and not 0 <= value < type.length:
                user.set_operand(position, user.module.constant(type_of(constant), type.length - 1))


def _derive(duplicate: Instruction, first: Instruction) -> None:
    """Leave one constant with the id. The two may differ in signedness."""
    type = type_of(duplicate)
    if type == first.type:
        duplicate.replace_uses(first)
        duplicate.erase()
    else:
        duplicate.undecorate("SpecId")
        duplicate.replace("OpSpecConstantOp", "OpIAdd", first, first.module.constant(type, 0))
