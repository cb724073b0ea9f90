"""Questions about values and types."""

from __future__ import annotations

from collections.abc import Iterable

from spvkit.ir import Instruction, Type
from spvkit.rewrite._notes import refusal

ARRAYS = ("Array", "RuntimeArray")
"""The kinds of type that are arrays."""
HANDLES = ("Image", "Sampler", "SampledImage", "AccelerationStructureKHR")
"""The kinds of type whose values stand for resources."""

_PLAIN_DATA = ("Bool", "Int", "Float", "Vector", "Matrix", "Array", "Struct")
_NARROW = (("Float", 16), ("Int", 16), ("Int", 8))


def type_of(value: Instruction) -> Type:
    """Return its type, or refuse a module in which it has none."""
    if (type := value.type) is None:
        raise refusal(value, "unexpected-instruction", "it is used as a value, and has no type")
    return type


def pointee_of(pointer: Instruction) -> Type:
    """Return the type that it points to, or refuse a module in which it is no pointer."""
    if (type := type_of(pointer)).kind != "Pointer" or (pointee := type.element) is None:
        raise refusal(
            pointer, "unexpected-instruction", "it is not a pointer with a type to point at"
        )
    return pointee


def part_type(type: Type, path: Iterable[int]) -> Type:
    """Return the type that these indices select."""
    for index in path:
        type = type.part(index)
    return type


def scalar_of(type: Type) -> Type:
    """Return a vector's component type. Any other type is its own."""
    return type.part(0) if type.kind == "Vector" else type


def part_count(type: Type) -> int | None:
    """Return the number of parts in a composite, if that is fixed."""
    return type.member_count if type.kind == "Struct" else type.length


def type_parts(type: Type) -> tuple[Type, ...]:
    """Return an array's element, or a struct's members."""
    return (type.part(0),) if type.kind in ARRAYS else type.members


def arrays_in(type: Type) -> list[Type]:
    """Return the type if it is an array, and then each array that is the element of the last."""
    arrays: dict[Type, None] = {}
    while type.kind in ARRAYS and type not in arrays:
        arrays[type] = None
        type = type.part(0)
    return list(arrays)


def innermost(type: Type) -> Type:
    """Return what is inside any arrays."""
    return arrays_in(type)[-1].part(0) if type.kind in ARRAYS else type


def is_storage_only(scalar: Type) -> bool:
    """Say whether the module may load, store and convert such numbers, and do nothing else."""
    kind, width = scalar.kind, scalar.width
    return (kind, width) in _NARROW and not scalar.module.has_capability(f"{kind}{width}")


def fits_phi(type: Type) -> bool:
    """Say whether a phi may have this type. None may have a handle's or a logical pointer's."""
    if type.kind == "Pointer":
        return type.storage_class == "PhysicalStorageBuffer"
    scalar = scalar_of(type.part(0) if type.kind == "Matrix" else type)
    return type.kind in _PLAIN_DATA and not is_storage_only(scalar)


def is_arithmetic(shape: str) -> bool:
    """Say whether a shape in a `Form` is a scalar, a vector or a matrix."""
    return shape[0].islower() and shape != "none"


def shaped(scalar: Type, count: int) -> Type:
    """Return a vector type, or for a count of one the scalar."""
    return scalar if count == 1 else scalar.module.vector_type(scalar, count)


def shaped_like(scalar: Type, like: Type) -> Type:
    """Return the scalar, or a vector of it if `like` is a vector, with as many components."""
    return shaped(scalar, like.length or 1) if like.kind == "Vector" else scalar
