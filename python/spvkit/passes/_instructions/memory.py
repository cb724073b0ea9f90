from __future__ import annotations

from collections.abc import Iterator

from spvkit.errors import Diagnostic
from spvkit.ir import Block, Form, Instruction, Module, _hazards
from spvkit.passes._base import OptionlessPass, when, where
from spvkit.passes._edits import load_and_store
from spvkit.passes._notes import difference
from spvkit.passes._pointers import DIRECT_HANDLES_HINT, STEPS
from spvkit.passes._values import type_of, unexpected

_POINTERS = {"OpLoad": 1, "OpStore": 2, "OpCopyMemory": 2}
_HANDLES = ("Image", "Sampler", "SampledImage", "AccelerationStructureKHR")
_RECOMPUTABLE = {*STEPS, "OpLoad", "OpImage", "OpSampledImage"}


def _is_physical(access: Instruction) -> bool:
    """Such an access must state its alignment."""
    types = (operand.type for operand in access.operand_definitions)
    return any(type and type.storage_class == "PhysicalStorageBuffer" for type in types)


def _needs_work(form: Form) -> bool:
    return form.name == "OpCopyMemory" or len(form.operands) > _POINTERS[form.name] + 1


class LocalizeOperands(OptionlessPass):
    """Compute pointers, handles and the operands of atomics in the block that uses them."""

    _trigger = when("Hazard.distant-operands")

    def apply(self, module: Module) -> None:
        copies: dict[tuple[Instruction, Block | None], Instruction] = {}
        for user, position in _hazards.distant_operands(module):
            operand = user.operand_definition(position)
            key = operand, user.block
            if key not in copies:
                copies[key] = _copy_before(user, operand)
            user.set_operand(position, copies[key])
        module.prune(*[operand for operand, _ in copies])


def _is_reference(value: Instruction) -> bool:
    return type_of(value).kind in ("Pointer", *_HANDLES)


def _copy_before(user: Instruction, value: Instruction) -> Instruction:
    if not _is_reference(value):
        return user.insert_before("OpCopyObject", value, type=value.type)
    entry = user.function and user.function.entry_block
    copy = _duplicate(value, user)
    pending = [copy]
    for current in pending:
        for position, operand in enumerate(current.operand_definitions):
            if operand.block not in (None, entry) and _is_reference(operand):
                pending.append(_duplicate(operand, current))
                current.set_operand(position, pending[-1])
    return copy


def _duplicate(value: Instruction, before: Instruction) -> Instruction:
    """Memory that holds a handle never changes, but memory that holds a pointer may."""
    opcode = value.opcode
    if opcode not in _RECOMPUTABLE or (opcode == "OpLoad" and type_of(value).kind == "Pointer"):
        message = "WebGPU cannot choose a pointer or a handle at run time"
        raise unexpected(value, message, DIRECT_HANDLES_HINT)
    return before.insert_before(opcode, *value.operands, type=value.type).copy_annotations(value)


class SimplifyMemoryAccess(OptionlessPass):
    """Make OpCopyMemory a load and a store, and drop the memory operands that naga rejects."""

    _trigger = where(_needs_work, *_POINTERS)

    def apply(self, module: Module) -> Iterator[Diagnostic]:
        found = module.find_where(_needs_work, *_POINTERS)
        sites = [site for site, _ in found if not _is_physical(site)]
        for site in sites:
            if any("MakePointer" in str(operand) for operand in site.operands):
                message = "WebGPU makes writes visible only at a barrier, and within a workgroup"
                yield difference(site, "memory-visibility", message)
                break
        for site in sites:
            if site.opcode == "OpCopyMemory":
                load_and_store(site)
            else:
                site.replace(site.opcode, *site.operands[: _POINTERS[site.opcode]])
