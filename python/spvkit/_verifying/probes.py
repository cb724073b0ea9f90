"""Changes that leave a well-defined shader's results alone, and change those of any other.

A driver tends to repeat itself, so running a racy shader twice proves little.
"""

from __future__ import annotations

import math

from spvkit._verifying.analysis import GROUP_IDS, LOCAL_IDS, used_built_ins
from spvkit.ir import EntryPoint, Instruction, Module, Type
from spvkit.rewrite import CHAINS, Builder, pointee_of, scalar_of, type_of
from spvkit.webgpu.passes.interfaces.variables import built_in_input, make_private

_MOST_SCALARS = 256
_MOST_SHARED_STORES = 16
_SHARED_CLASSES = ("StorageBuffer", "Uniform", "Workgroup")
_MAY_WRITE = ("OpStore", "OpCopyMemory", "OpAtomic", "OpFunctionCall", "OpControlBarrier")
_DEVICE_SCOPE = 1
_WORKGROUP_SCOPE = 2
_WORKGROUP_MEMORY = 0x108
_MAGNITUDE, _FRACTION, _ONE = 0x7FFFFFFF, 0x7FFFFF, 0x3F800000
_SEQUENCES = ("Vector", "Matrix", "Array")


def clamp_indices(module: Module) -> None:
    """Wrap each run-time index into its array, vector or matrix."""
    for chain in module.find(*CHAINS):
        base, *indices = chain.operand_definitions
        type = pointee_of(base)
        for position, index in enumerate(indices, 1):
            value = index.constant_value
            if value is None and type.kind in _SEQUENCES and type.length:
                _clamp(chain, position, type.length)
            type = type.part(int(value or 0))
    for access in module.find("OpVectorExtractDynamic", "OpVectorInsertDynamic"):
        length = type_of(access.operand_definition(0)).length or 1
        _clamp(access, len(access.operands) - 1, length)


def _clamp(user: Instruction, position: int, length: int) -> None:
    code, index = Builder(user), user.operand_definition(position)
    if type_of(index).width == 32:
        user.set_operand(position, code.binary("OpUMod", code.word(index), length))


def replace_denormals(module: Module) -> None:
    """Have each bitcast from integers give 1.0 where it would give a denormal float."""
    for cast in module.find("OpBitcast"):
        bits = cast.operand_definition(0)
        old, new = scalar_of(type_of(bits)), scalar_of(type_of(cast))
        if not cast.block or (old.kind, old.width, new.kind, new.width) != ("Int", 32, "Float", 32):
            continue
        code = Builder(cast)
        below = code.binary("OpISub", code.binary("OpBitwiseAnd", bits, _MAGNITUDE), 1)
        cast.set_operand(0, code.select(code.compare("OpULessThan", below, _FRACTION), _ONE, bits))


def fill_undefined(entry: EntryPoint, size: tuple[int, ...], value: int) -> None:
    """Give memory that starts undefined other contents than a driver would."""
    module = entry.module
    for variable in module.find("OpVariable"):
        storage_class, *initializer = variable.operands
        is_open = storage_class in ("Function", "Private") and not initializer
        if is_open and (filler := _filler(pointee_of(variable), value)):
            variable.replace("OpVariable", storage_class, filler)
    for undefined in module.find("OpUndef"):
        users = [user for user in undefined.users if user.function]
        if users and (filler := _filler(type_of(undefined), value)):
            undefined.replace_uses(filler, users=users)
    shared = [one for one in entry.variables if one.operands == ("Workgroup",)]
    if shared:
        code = Builder.at_start(entry.function)
        index = _read(code, entry, "LocalInvocationIndex", module.int_type())
        for variable in shared:
            _fill_shared(code, variable, index, math.prod(size), value)
        scope, semantics = code.word(_WORKGROUP_SCOPE), code.word(_WORKGROUP_MEMORY)
        code.add("OpControlBarrier", scope, scope, semantics)


def _fill_shared(
    code: Builder, variable: Instruction, index: Instruction, count: int, value: int
) -> None:
    type = pointee_of(variable)
    if type.kind != "Array":
        if filler := _filler(type, value):
            code.store(filler, variable)
    elif (filler := _filler(type.part(0), value)) and type.length:
        for start in range(0, type.length, count)[:_MOST_SHARED_STORES]:
            at = code.binary("OpUMod", code.binary("OpIAdd", index, start), type.length)
            code.store(filler, code.chain(variable, type.part(0), at))


def _filler(whole: Type, value: int) -> Instruction | None:
    """Make a constant that is not zero anywhere, if the type is small and can have one."""
    module, types = whole.module, [whole]
    for type in types:
        if (type.length or 0) > _MOST_SCALARS or len(types) > 2 * _MOST_SCALARS:
            return None
        types += _parts(type)
    made: dict[Type, Instruction] = {}
    for type in reversed(types):
        if type in made:
            continue
        if parts := _parts(type):
            made[type] = module.constant(type, [made[part] for part in parts])
        elif type.kind == "Bool" or (type.width or 0) >= 32:
            made[type] = module.constant(type, type.kind == "Bool" or value)
        else:
            return None
    return made[whole]


def _parts(type: Type) -> list[Type]:
    return [type.part(0)] * (type.length or 0) if type.kind in _SEQUENCES else [*type.members]


def reorder_invocations(entry: EntryPoint, size: tuple[int, ...], shift: int) -> None:
    """Hand the ids out backwards, and from another start, so that others win each race."""
    module = entry.module
    ids = {
        variable: name
        for variable, name in used_built_ins(entry).items()
        if name in (*GROUP_IDS, *LOCAL_IDS)
    }
    if not ids:
        return
    for variable in ids:
        make_private(variable)
    code, word = Builder.at_start(entry.function), module.int_type()
    triple, count = module.vector_type(word, 3), math.prod(size)
    real = _read(code, entry, "LocalInvocationIndex", word)
    index = code.binary("OpUMod", code.binary("OpISub", count - 1 + shift, real), count)
    rows = [code.binary("OpUDiv", index, math.prod(size[:axis])) for axis in range(3)]
    sizes = module.constant(triple, size)
    local = code.binary("OpUMod", code.join(*rows), sizes)
    last = code.binary("OpISub", _read(code, entry, "NumWorkgroups", triple), 1)
    group = code.binary("OpISub", last, _read(code, entry, "WorkgroupId", triple))
    values = {
        "LocalInvocationIndex": index,
        "LocalInvocationId": local,
        "WorkgroupId": group,
        "GlobalInvocationId": code.binary("OpIAdd", code.binary("OpIMul", group, sizes), local),
    }
    for variable, name in ids.items():
        code.store(code.convert(values[name], pointee_of(variable)), variable)


def count_atomically(module: Module) -> None:
    """Make each `shared += x` atomic. In lockstep, lost updates are the same in any order."""
    for store in module.find("OpStore"):
        pointer, value, *_ = store.operand_definitions
        if type_of(pointer).storage_class not in _SHARED_CLASSES or value.opcode != "OpIAdd":
            continue
        if (type_of(value).width, pointee_of(pointer)) != (32, value.type):
            continue
        left, right = value.operand_definitions
        for load, amount in (left, right), (right, left):
            if amount.type == value.type and _reads_what_is_replaced(load, store):
                code = Builder(store)
                scope, relaxed = code.word(_DEVICE_SCOPE), code.word(0)
                code.add("OpAtomicIAdd", pointer, scope, relaxed, amount, type=value.type)
                store.erase()
                break


def _reads_what_is_replaced(load: Instruction, store: Instruction) -> bool:
    if load.opcode != "OpLoad" or (block := store.block) is None or load.block != block:
        return False
    source, target = load.operand_definition(0), store.operand_definition(0)
    are_twins = source.opcode == target.opcode in CHAINS and source.operands == target.operands
    if source != target and not are_twins:
        return False
    code = block.instructions
    between = code[code.index(load) + 1 : code.index(store)]
    return not any(one.opcode.startswith(_MAY_WRITE) for one in between)


def _read(code: Builder, entry: EntryPoint, built_in: str, type: Type) -> Instruction:
    return code.convert(code.load(built_in_input(entry, built_in, type)), type)
