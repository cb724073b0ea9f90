"""What the code itself says about how to dispatch a shader, and about races in it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from spvkit._reflection import Reflection
from spvkit.ir import EntryPoint, Function, Instruction, Module
from spvkit.rewrite import CHAINS, AccessPaths, walk
from spvkit.webgpu.passes.interfaces.variables import built_ins

GROUP_IDS = ("WorkgroupId", "GlobalInvocationId")
LOCAL_IDS = ("LocalInvocationId", "LocalInvocationIndex", "GlobalInvocationId")

_UPDATES = tuple(
    f"OpAtomic{name}"
    for name in (
        *("IAdd", "ISub", "IIncrement", "IDecrement", "And", "Or", "Xor"),
        *("SMin", "UMin", "SMax", "UMax", "FMinEXT", "FMaxEXT"),
    )
)
_ORDERED = ("OpAtomicExchange", "OpAtomicCompareExchange", "OpAtomicFAddEXT")
_ROUNDED = (
    *("OpFAdd", "OpFSub", "OpFMul", "OpFDiv", "OpFMod", "OpFRem", "OpDot", "OpExtInst"),
    *("OpVectorTimesMatrix", "OpMatrixTimesVector", "OpMatrixTimesMatrix"),
)
_ELECTIONS = ("OpGroupNonUniformElect",)


def used_built_ins(entry: EntryPoint) -> dict[Instruction, str]:
    used = set(entry.variables)
    return {variable: name for name, variable in built_ins(entry.module) if variable in used}


def group_axes(entry: EntryPoint) -> set[int]:
    """Return the axes along which the shader tells workgroups apart. Others would only race."""
    ids = (variable for variable, name in used_built_ins(entry).items() if name in GROUP_IDS)
    return {axis for variable in ids for axis in _components(variable)}


def _components(variable: Instruction) -> Iterator[int]:
    for user in variable.users:
        if user.opcode in CHAINS and len(user.operands) == 2:
            yield int(user.operand_definition(1).constant_value or 0)
            continue
        for reader in user.users:
            if reader.opcode == "OpCompositeExtract":
                yield int(reader.operands[-1])
            elif reader.opcode == "OpVectorShuffle":
                yield from (int(component) % 3 for component in reader.operands[2:])
            else:
                yield 0


def has_subgroups(module: Module) -> bool:
    return any("Group" in name or "Subgroup" in name for name in module.capabilities)


def has_loops(module: Module) -> bool:
    return bool(module.find("OpLoopMerge"))


def float_operations(module: Module) -> Counter[object]:
    """Count those that round. Versions that differ in them may rightly differ in the last bits."""
    found = module.find(*_ROUNDED)
    return Counter(one.operands[1] if one.opcode == "OpExtInst" else one.opcode for one in found)


def ordered_atomic(entry: EntryPoint) -> Instruction | None:
    """Return an atomic whose outcome may depend on which invocation comes first."""
    for function in _functions(entry):
        for atomic in function.find(*_UPDATES, *_ORDERED):
            if atomic.opcode in _ORDERED or atomic.users:
                return atomic
    return None


def lost_update(entry: EntryPoint) -> Instruction | None:
    """Return a store by every invocation of what each has first loaded from the same address.

    A driver that runs invocations in lockstep gives such a race the same result every time.
    """
    names = used_built_ins(entry).values()
    varying = [name for name in names if name in (*GROUP_IDS, *LOCAL_IDS) or "Subgroup" in name]
    module = entry.module
    are_alike = not (varying or module.find(*_ELECTIONS) or ordered_atomic(entry))
    shared = {one.variable for one in Reflection(module).resources_of(entry)}
    shared.update(module.variables("Workgroup"))
    paths = AccessPaths()
    for function in _functions(entry) if are_alike else [entry.function]:
        for store in function.find("OpStore"):
            address = _address(store, paths)
            if address[0] not in shared or not (are_alike or _is_for_all(store, address)):
                continue
            if any(_address(one, paths) == address for one in _loads_behind(store)):
                return store
    return None


def _is_for_all(store: Instruction, address: tuple[object, ...]) -> bool:
    function, block = store.function, store.block
    if not (function and block and function.entry_block):
        return False
    is_fixed = all(isinstance(index, int) for index in address[1:])
    return is_fixed and function.post_dominator_tree.dominates(block, function.entry_block)


def _address(access: Instruction, paths: AccessPaths) -> tuple[object, ...]:
    """Return its variable and indices. An index that is loaded stands for its source."""
    path = paths.of(access.operand_definition(0))
    return path.root, *map(_index, path.indices)


def _index(index: Instruction) -> object:
    value = index.constant_value
    if value is not None:
        return value
    return index.operand_definition(0) if index.opcode == "OpLoad" else index


def _loads_behind(store: Instruction) -> Iterator[Instruction]:
    """Yield the loads that the stored value is computed from."""
    return (one for one in walk([store.operand_definition(1)], _sources) if one.opcode == "OpLoad")


def _sources(value: Instruction) -> tuple[Instruction, ...]:
    is_computed = value.block and value.type and not value.type.storage_class
    return value.operand_definitions if is_computed and value.opcode != "OpLoad" else ()


def _functions(entry: EntryPoint) -> Iterator[Function]:
    return walk([entry.function], lambda function: function.callees)
