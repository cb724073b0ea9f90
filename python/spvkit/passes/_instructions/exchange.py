from __future__ import annotations

from itertools import takewhile

from spvkit.ir import Function, Instruction, Module
from spvkit.passes._base import OptionlessPass, when
from spvkit.passes._pointers import accesses, origin
from spvkit.passes._values import type_of

# Those that do nothing with an operand but compute a value.
_COMPUTATIONS = (
    "OpBitcast",
    "OpBitwise",
    "OpComposite",
    "OpConvert",
    "OpCopy",
    "OpFAdd",
    "OpFMul",
    "OpIAdd",
    "OpIEqual",
    "OpIMul",
    "OpINotEqual",
    "OpISub",
    "OpLogical",
    "OpSelect",
)


class LoadBeforeExchange(OptionlessPass):
    """Take a compare-exchange's result from a load just before it, wherever nothing can tell."""

    _trigger = when("OpAtomicCompareExchange")

    def apply(self, module: Module) -> None:
        for site in module.find("OpAtomicCompareExchange"):
            pointer, scope, _, semantics = site.operand_definitions[:4]
            if site.users and (_is_private_to_one(pointer, site) or _is_unobserved(site)):
                load = site.insert_before("OpAtomicLoad", pointer, scope, semantics, type=site.type)
                site.replace_uses(load)


class ExposeExchangeResults(OptionlessPass):
    """Pass a compare-exchange's result through an operation, the only use that naga accepts."""

    _trigger = when("OpAtomicCompareExchange")

    def apply(self, module: Module) -> None:
        for site in module.find("OpAtomicCompareExchange"):
            users = site.users
            if any(user.opcode != "OpBitwiseOr" or user.block != site.block for user in users):
                zero = module.constant(type_of(site), 0)
                site.replace_uses(site.insert_after("OpBitwiseOr", site, zero, type=site.type))


def _is_private_to_one(pointer: Instruction, site: Instruction) -> bool:
    """Whether it points into the memory of a workgroup with a single invocation."""
    module = site.module
    built_ins = (found.decorations.get("BuiltIn") for found in module.decorated("BuiltIn"))
    if type_of(pointer).storage_class != "Workgroup" or ("WorkgroupSize",) in built_ins:
        return False
    entries = (entry for entry in module.entry_points if entry.execution_model == "GLCompute")
    return all(entry.execution_modes.get("LocalSize") == (1, 1, 1) for entry in entries)


def _is_unobserved(site: Instruction) -> bool:
    """Whether the result ends only in local variables, or in stores that prove it is alone."""
    values, seen = [site], {site}
    for value in values:
        for user in value.users:
            if (carriers := _carriers(user)) is None:
                return False
            values += [carrier for carrier in carriers if carrier not in seen]
            seen.update(carriers)
    return True


def _carriers(user: Instruction) -> list[Instruction] | None:
    """Return the values that an operand goes on to, or `None` if it has another effect."""
    if user.opcode != "OpStore":
        is_pure = user.opcode.startswith(_COMPUTATIONS) and user.type
        return [user] if is_pure and type_of(user).kind != "Pointer" else None
    root, indices = origin(user.operand_definition(0))
    if root.opcode != "OpVariable":
        return None
    storage = root.operands[0]
    if storage == "Function":
        readers = [found for _, found in accesses(root) if found.opcode != "OpStore"]
        return readers if all(found.opcode == "OpLoad" for found in readers) else None
    # Any second invocation would race on this store, and so make the whole run undefined.
    is_fixed = all(index.constant_value is not None for index in indices)
    is_shared = storage in ("StorageBuffer", "Uniform")
    return [] if is_shared and is_fixed and _always_runs(user, user.function) else None


def _always_runs(store: Instruction, function: Function | None) -> bool:
    entries = store.module.entry_points
    models = {entry.execution_model for entry in entries if entry.function == function}
    if models != {"GLCompute"} or not function or not (block := function.entry_block):
        return False
    return store in takewhile(lambda one: one.opcode != "OpFunctionCall", block.instructions)
