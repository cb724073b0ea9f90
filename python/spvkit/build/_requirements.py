"""The capabilities and extensions that compute instructions need."""

from __future__ import annotations

import re
from collections.abc import Sequence

from spvkit.build._types import INTEGERS, Type
from spvkit.build._unit import Unit
from spvkit.errors import _usage_error

_CONTROL_FLOW = re.compile(
    r"Op(Branch.*|Switch|Return.*|Unreachable|Kill|Terminate.*|Phi|Variable|LoopMerge|SelectionMerge)"
)
# By what follows `OpGroupNonUniform`: the end of the capability's name.
_SUBGROUP_FAMILIES = {
    "Elect": "",
    "All|Any|AllEqual": "Vote",
    "Broadcast.*|Ballot.*|InverseBallot": "Ballot",
    "Shuffle|ShuffleXor": "Shuffle",
    "ShuffleUp|ShuffleDown": "ShuffleRelative",
    "[IFSU](Add|Mul|Min|Max)|Bitwise.*|Logical.*": "Arithmetic",
    "QuadBroadcast|QuadSwap": "Quad",
}
# By opcode: the capabilities, in which `{}` is a width, and the extension.
_EXTENDED = {
    "OpAtomicFAddEXT": ("AtomicFloat{}AddEXT", "SPV_EXT_shader_atomic_float_add"),
    "OpAtomicF(Min|Max)EXT": ("AtomicFloat{}MinMaxEXT", "SPV_EXT_shader_atomic_float_min_max"),
    "Op(S|U|SU)Dot.*": (
        "DotProduct DotProductInputAll DotProductInput4x8BitPacked",
        "SPV_KHR_integer_dot_product",
    ),
    "OpGroupNonUniformRotateKHR": ("GroupNonUniformRotateKHR", "SPV_KHR_subgroup_rotate"),
    "OpReadClockKHR": ("ShaderClockKHR", "SPV_KHR_shader_clock"),
    "Op(AssumeTrue|Expect)KHR": ("ExpectAssumeKHR", "SPV_KHR_expect_assume"),
}


def refuse_control_flow(opcode: str) -> None:
    if _CONTROL_FLOW.fullmatch(opcode):
        raise _usage_error(f"emit cannot write {opcode}", "use if_, switch, loop, return_ and var")


def of_built_in(unit: Unit, name: str) -> None:
    if "Subgroup" in name:
        _require_subgroups(unit, name, "Ballot" if name.endswith("Mask") else "")


def of_instruction(unit: Unit, opcode: str, operands: Sequence[object], type: Type | None) -> None:
    """`type` is that of the place that it acts on, or else of its result."""
    module, width = unit.module, type.width if type else 0
    if opcode.startswith("OpAtomic") and width == 64 and type and type.kind in INTEGERS:
        module.require_capability("Int64Atomics")
    for pattern, family in _SUBGROUP_FAMILIES.items():
        if re.fullmatch(f"OpGroupNonUniform({pattern})", opcode):
            is_clustered = any(
                isinstance(one, str) and one == "ClusteredReduce" for one in operands
            )
            _require_subgroups(unit, opcode, "Clustered" if is_clustered else family)
    if (
        any(isinstance(one, str) and one == "Subgroup" for one in operands)
        and "Clock" not in opcode
    ):
        _require_subgroups(unit, "the Subgroup scope", "")
    for pattern, (capabilities, extension) in _EXTENDED.items():
        if re.fullmatch(pattern, opcode):
            module.require_extension(extension)
            for capability in capabilities.format(width).split():
                module.require_capability(capability)


def _require_subgroups(unit: Unit, what: str, family: str) -> None:
    if unit.module.version < (1, 3):
        raise _usage_error(f"{what} needs Vulkan 1.1", "give the kernel a later target")
    unit.module.require_capability(f"GroupNonUniform{family}")
