"""The workgroup sizes and array lengths that depend on specialization constants."""

from __future__ import annotations

from collections.abc import Iterator

from spvkit.errors import Diagnostic, RefusalError
from spvkit.ir import Instruction, Module, Type
from spvkit.rewrite import CHAINS, walk
from spvkit.webgpu.passes.specialization.values import (
    by_spec_id,
    close,
    default_of,
    described,
    sources_of,
)

_LONGEST = 2**31 - 1
_MOST_FAULTS = 20
_WHOLE = "it sizes a workgroup array that is copied or passed as a whole"


def has_open_length(type: Type) -> bool:
    """Say whether it is an array whose own length can be specialized."""
    return type.kind == "Array" and type.length is None


def is_workgroup_size(user: Instruction) -> bool:
    if user.opcode == "OpExecutionModeId":
        return user.operands[1] == "LocalSizeId"
    return user.opcode == "OpSpecConstantComposite" and "BuiltIn" in user.decorations


def open_sizes(module: Module) -> list[tuple[Instruction, Instruction]]:
    """Return each array type and workgroup size, with each constant of it that is not fixed."""
    sizes = [*module.find("OpExecutionModeId"), *module.decorated("BuiltIn")]
    return [
        (user, constant)
        for user in (*module.find("OpTypeArray"), *filter(is_workgroup_size, sizes))
        for constant in user.operand_definitions
        if constant.opcode.startswith("OpSpec")
    ]


def sizing_constants(module: Module) -> set[Instruction]:
    """Return the specialization constants that are sizes, or that sizes are computed from."""
    found = (one for pair in open_sizes(module) for one in pair)
    return sources_of(one for one in found if one.opcode.startswith("OpSpec"))


def fixed_arrays(module: Module) -> dict[Instruction, str]:
    """Say of each array type why WGSL cannot give it an overridable length, if it cannot."""
    open_arrays = (one for one in module.find("OpTypeArray") if has_open_length(one.as_type()))
    arrays = walk(open_arrays, lambda one: (u for u in one.users if u.opcode == "OpTypeArray"))
    reasons = {array: reason for array in arrays if (reason := min(_obstacles(array), default=""))}
    waiting = list(reasons)
    while waiting:
        array = waiting.pop()
        element = array.operand_definition(0)
        if element.opcode == "OpTypeArray" and element not in reasons:
            reasons[element] = reasons[array]
            waiting.append(element)
    return reasons


def _obstacles(array: Instruction) -> Iterator[str]:
    """Such an array can only be a workgroup variable, and can only be indexed."""
    for user in array.users:
        match user.opcode:
            case "OpTypeArray":
                pass
            case "OpTypeStruct" | "OpTypeRuntimeArray":
                yield "it sizes an array in a buffer or a struct"
            case "OpTypePointer" if user.operands[0] != "Workgroup":
                yield f"it sizes an array in {user.operands[0]} memory"
            case "OpTypePointer" if all(map(_is_only_indexed, user.users)):
                pass
            case "OpConstantNull" if all(one.opcode == "OpVariable" for one in user.users):
                pass
            case "OpTypePointer":
                yield _WHOLE
            case _:
                yield "it sizes an array that is used as a value"


def _is_only_indexed(pointer: Instruction) -> bool:
    uses = (user.opcode for user in pointer.users if user.function)
    return pointer.opcode in ("OpVariable", *CHAINS) and all(use in CHAINS for use in uses)


def require_positive_sizes(module: Module) -> None:
    """Refuse the sizes with which no pipeline can be made from the defaults."""
    if not (needed := sizing_constants(module)):
        return
    # Only folding evaluates a constant, and it cannot be undone.
    scratch, folded = module.copy(), {}
    for constant in module.find(*{one.opcode for one in needed}):
        if constant in needed and (copy := scratch.definition(constant.id or 0)):
            close(copy)
            folded[constant] = copy
    faults: dict[tuple[bool, Instruction, float], Instruction] = {}
    for user, constant in open_sizes(module):
        if (value := folded[constant].constant_value) is not None and not 0 < value <= _LONGEST:
            faults.setdefault((is_workgroup_size(user), constant, value), user)
    if faults:
        groups = by_spec_id(module)
        first = list(faults.items())[:_MOST_FAULTS]
        raise RefusalError(*(_complaint(user, *fault[1:], groups) for fault, user in first))


def _complaint(
    user: Instruction, constant: Instruction, value: float, groups: dict[int, list[Instruction]]
) -> Diagnostic:
    settable = (one for one in sources_of([constant]) if "SpecId" in one.decorations)
    sources = sorted({(int(one.decorations["SpecId"][0]), default_of(one)) for one in settable})
    code, message = "wrong-setting", f"the array would have {value} elements"
    if is_workgroup_size(user):
        code, message = "workgroup-size", f"the workgroup size would be {value}"
    if not sources:
        return user.diagnostic(code, message)
    values = ", ".join(f"{described(groups[spec_id])} = {default}" for spec_id, default in sources)
    flags = " ".join(f"--constant {spec_id}=..." for spec_id in dict(sources))
    hint = f"give other values with {flags}, or under [webgpu.constants] in spvkit.toml"
    return user.diagnostic(code, f"{message}, since {values}", hint)
