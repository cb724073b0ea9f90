"""What a module asks of its host: resources, constants and workgroup sizes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from spvkit.errors import CheckError
from spvkit.ir import EntryPoint, Instruction, Module, Type
from spvkit.passes._manager import run
from spvkit.rewrite import binding_of, pointee_of, type_of
from spvkit.webgpu.passes import (
    FreezeSpecConstants,
    ResolveWorkgroupSize,
    SetSpecConstants,
)
from spvkit.webgpu.passes.specialization.values import Scalar, by_spec_id, default_of

ARRAYS = ("Array", "RuntimeArray")
PUSH_CONSTANTS = "push constants"
STORAGE_BUFFER = "storage buffer"
UNIFORM_BUFFER = "uniform buffer"
BLOCKS = (STORAGE_BUFFER, UNIFORM_BUFFER, PUSH_CONSTANTS, "shader record")

_BLOCK_CLASSES = {
    "StorageBuffer": STORAGE_BUFFER,
    "Uniform": UNIFORM_BUFFER,
    "PushConstant": PUSH_CONSTANTS,
    "ShaderRecordBufferKHR": "shader record",
}
_HANDLES = {
    "Sampler": "sampler",
    "SampledImage": "combined image sampler",
    "AccelerationStructureKHR": "acceleration structure",
}
_STORAGE_USE = 2
_LONGEST_TYPE_NAME = 200


@dataclass(frozen=True, slots=True)
class Resource:
    variable: Instruction
    name: str
    kind: str
    place: tuple[int, int] | None
    """Its set and binding."""
    counts: tuple[int | None, ...]
    """The lengths of the descriptor arrays around it, where they are fixed."""
    type: Type
    """Of one element of those arrays."""

    @property
    def access(self) -> str | None:
        """What a storage resource's decorations allow."""
        if not self.kind.startswith("storage"):
            return None
        members = self.type.member_decorations
        for decoration, access in ("NonWritable", "read"), ("NonReadable", "write"):
            is_on_members = bool(members) and all(decoration in member for member in members)
            if is_on_members or decoration in self.variable.decorations:
                return access
        return "read-write"


@dataclass(frozen=True, slots=True)
class Constant:
    spec_id: int
    name: str | None
    type: Type
    default: Scalar


def resources(variables: Iterable[Instruction]) -> list[Resource]:
    """Describe those of the global variables that the host supplies."""
    return [found for variable in variables if (found := resource(variable))]


def resource(variable: Instruction) -> Resource | None:
    storage_class = str(variable.operands[0])
    if storage_class != "UniformConstant" and storage_class not in _BLOCK_CLASSES:
        return None
    place = binding_of(variable)
    if storage_class == "UniformConstant" and place is None:
        return None
    is_untyped = variable.opcode != "OpVariable" and len(variable.operands) > 1
    whole = variable.operand_definition(1).as_type() if is_untyped else pointee_of(variable)
    arrays, type = _unwrap(whole)
    # GLSL leaves a block's instance unnamed as often as not, so its type's name stands in.
    name = variable.name or type.name or f"%{variable.id}"
    counts = tuple(array.length for array in arrays)
    return Resource(variable, name, _kind(storage_class, type), place, counts, type)


def _unwrap(type: Type) -> tuple[list[Type], Type]:
    """Return the arrays around a type, outermost first, and what they hold."""
    arrays: dict[Type, None] = {}
    while type.kind in ARRAYS:
        if type in arrays:
            raise CheckError(type.diagnostic("undefined-id", "this type contains itself"))
        arrays[type] = None
        type = type.part(0)
    return list(arrays), type


def _kind(storage_class: str, type: Type) -> str:
    if storage_class in _BLOCK_CLASSES:
        is_old_style = "BufferBlock" in type.decorations
        return STORAGE_BUFFER if is_old_style else _BLOCK_CLASSES[storage_class]
    if type.kind != "Image":
        return _HANDLES.get(type.kind, "other")
    _, dimension, _, _, _, use, *_ = type.instruction.operands
    if dimension == "SubpassData":
        return "input attachment"
    if dimension == "Buffer":
        return f"{'storage' if use == _STORAGE_USE else 'uniform'} texel buffer"
    return f"{'storage' if use == _STORAGE_USE else 'sampled'} image"


def constants(module: Module) -> list[Constant]:
    return [
        Constant(spec_id, constant.name, type_of(constant), default_of(constant))
        for spec_id, sharers in sorted(by_spec_id(module).items())
        for constant in sharers
    ]


def with_fixed_sizes(module: Module, values: Mapping[int, Scalar]) -> Module:
    """Return a copy whose arrays and workgroups have the sizes that these values give them.

    The specialization constants that are left in it size nothing.
    """
    copy = module.copy()
    defaults = SetSpecConstants({str(spec_id): value for spec_id, value in values.items()})
    run(copy, defaults, FreezeSpecConstants(), ResolveWorkgroupSize())
    return copy


def workgroup_size(entry: EntryPoint) -> tuple[int, ...] | None:
    """Its module must be one from `with_fixed_sizes`."""
    return tuple(map(int, entry.execution_modes.get("LocalSize", ()))) or None


def type_name(type: Type) -> str:
    """Spell a type briefly: `u32`, `f32x3`, `f32x4x3` (columns, then rows), `Light[8]`."""
    arrays, type = _unwrap(type)
    lengths = [f"[{one.length or ('?' if one.kind == 'Array' else '')}]" for one in arrays]
    sizes = ""
    for kind in "Matrix", "Vector":
        if type.kind == kind:
            sizes, type = f"{sizes}x{type.length}", type.part(0)
    return f"{_plain_name(type)}{sizes}{''.join(lengths)}"[:_LONGEST_TYPE_NAME]


def _plain_name(type: Type) -> str:
    if type.kind in ("Int", "Float"):
        return f"{'f' if type.kind == 'Float' else 'ui'[bool(type.signed)]}{type.width}"
    if type.kind == "SampledImage":
        type = type.element or type
    if type.kind == "Image":
        _, dimension, depth, is_array, is_multisampled, _, form, *_ = type.instruction.operands
        traits = {"depth": depth == 1, "array": is_array, "multisampled": is_multisampled}
        words = [dimension, *filter(traits.get, traits), *[form] * (form != "Unknown")]
        return " ".join(map(str, words))
    return (type.kind == "Struct" and type.name) or type.kind.lower()
