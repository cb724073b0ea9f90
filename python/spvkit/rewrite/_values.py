"""Questions about values and types."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from spvkit.errors import RefusalError
from spvkit.ir import Instruction, Module, Type
from spvkit.rewrite._graphs import walk
from spvkit.rewrite._notes import refusal

ARRAYS = ("Array", "RuntimeArray")
MOST_PARTS = 65_532
"""What fits in one OpCompositeConstruct, and so a bound on the work for one instruction."""
FREEZE_HINT = "run freeze-spec-constants first"

_NARROW = (("Float", 16), ("Int", 16), ("Int", 8))


def unexpected(instruction: Instruction, why: str, hint: str | None = None) -> RefusalError:
    return refusal(instruction, "unexpected-instruction", why, hint)


def type_of(value: Instruction) -> Type:
    if (type := value.type) is None:
        raise unexpected(value, "it is used as a value, and has no type")
    return type


def pointee_of(pointer: Instruction) -> Type:
    if (type := type_of(pointer)).kind != "Pointer" or (pointee := type.element) is None:
        raise unexpected(pointer, "it is not a pointer with a type to point at")
    return pointee


def part_type(type: Type, path: Iterable[int]) -> Type:
    for index in path:
        type = type.part(index)
    return type


def scalar_of(type: Type) -> Type:
    return type.part(0) if type.kind == "Vector" else type


def part_count(type: Type) -> int | None:
    """Return the number of parts in a composite, if that is fixed."""
    return type.member_count if type.kind == "Struct" else type.length


def type_parts(type: Type) -> tuple[Type, ...]:
    """Return an array's element, or a struct's members."""
    return (type.part(0),) if type.kind in ARRAYS else type.members


def types_within(*roots: Type | None) -> Iterator[Type]:
    """Yield these types and their elements, members and pointees, at any depth."""
    return walk(filter(None, roots), lambda type: filter(None, (type.element, *type.members)))


def has_explicit_layout(*types: Type | None) -> bool:
    return any(
        {"Block", "ArrayStride", "Offset"} & decorations.keys()
        for type in types_within(*types)
        for decorations in (type.decorations, *type.member_decorations)
    )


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


def is_arithmetic(shape: str) -> bool:
    """Say whether a shape in a `Form` is a scalar, a vector or a matrix."""
    return shape[0].islower() and shape != "none"


def shaped(scalar: Type, count: int) -> Type:
    return scalar if count == 1 else scalar.module.vector_type(scalar, count)


def shaped_like(scalar: Type, like: Type) -> Type:
    return shaped(scalar, like.length or 1) if like.kind == "Vector" else scalar


def unsigned(module: Module, number: int) -> Instruction:
    """Return a constant of the 32-bit unsigned type."""
    return module.declare("OpConstant", number, type=module.int_type())
