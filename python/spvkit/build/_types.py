"""The types of shader values. Equal ones are interchangeable.

They belong to no kernel, unless one of its specialization constants is an array's length.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from spvkit.build._errors import mismatch, whole_number
from spvkit.errors import _usage_error

if TYPE_CHECKING:
    from spvkit import ir
    from spvkit.build._values import Operand, Value


@dataclass(frozen=True, repr=False)
class Type:
    """A type: a scalar such as `u32`, or one from `vector`, `matrix`, `array` or `struct`."""

    kind: Literal["bool", "signed", "unsigned", "float", "vector", "matrix", "array", "struct"]
    width: int = 0
    """The bits in a number."""
    element: Type | None = None
    """The component, column or element."""
    length: int | None = None
    """The number of components, columns, elements or members. A runtime array has none, and
    nor has one that a specialization constant sizes."""
    members: tuple[tuple[str, Type], ...] = ()
    _specialized_length: ir.Instruction | None = None

    def __call__(self, *parts: Operand, **members: Operand) -> Value:
        """Convert a value, or make one from literals or parts. With no arguments, make zero."""
        from spvkit.build._conversions import construct

        return construct(self, parts, members)

    def __repr__(self) -> str:
        match self.kind:
            case "bool":
                return "bool_"
            case "array" if constant := self._specialized_length:
                return f"array({self.element}, {constant.name or f'%{constant.id}'})"
            case "vector" | "array":
                return f"{self.kind}({self.element}, {self.length})"
            case "matrix":
                return f"matrix({scalar_of(self)}, {self.length}, {part_of(self).length})"
            case "struct":
                return f"struct({', '.join(f'{name}={type}' for name, type in self.members)})"
        return f"{self.kind[0].replace('s', 'i')}{self.width}"


bool_ = Type("bool")
i8, i16, i32, i64 = (Type("signed", width) for width in (8, 16, 32, 64))
u8, u16, u32, u64 = (Type("unsigned", width) for width in (8, 16, 32, 64))
f16, f32, f64 = (Type("float", width) for width in (16, 32, 64))

INTEGERS = ("signed", "unsigned")
NUMBERS = (*INTEGERS, "float")
AGGREGATES = ("array", "struct")


def vector(component: Type, count: int) -> Type:
    """Two to four booleans or numbers."""
    if not is_scalar(value_type(component)):
        raise mismatch(f"a vector's components are scalars, not {component}")
    return Type("vector", element=component, length=whole_number("a vector's size", count, 2, 4))


def matrix(component: Type, columns: int, rows: int) -> Type:
    """Two to four columns, each of two to four floats."""
    if value_type(component).kind != "float":
        raise mismatch(f"a matrix's components are floats, not {component}")
    column = vector(component, whole_number("the number of rows", rows, 2, 4))
    return Type("matrix", 0, column, whole_number("the number of columns", columns, 2, 4))


def struct(**members: Type) -> Type:
    """Named members, in the order given."""
    if not members:
        raise _usage_error("a struct needs a member")
    named = tuple((name, value_type(type)) for name, type in members.items())
    return Type("struct", length=len(named), members=named)


def value_type(type: object) -> Type:
    """Return an argument that must be the type of some value."""
    if not isinstance(type, Type):
        raise mismatch(f"expected a type of spvkit.build, such as u32, not {type!r}")
    if type.length is None and type.element and not type._specialized_length:
        raise mismatch("a runtime array is not a value", "index it")
    return type


def type_from(declared: ir.Type) -> Type:
    """Arrays and structs are left out, since a module may have several that look alike."""
    match declared.kind:
        case "Bool":
            return bool_
        case "Int":
            return Type("signed" if declared.signed else "unsigned", declared.width or 0)
        case "Float" if len(declared.instruction.operands) == 1:
            return Type("float", declared.width or 0)
        case "Vector":
            return Type("vector", 0, type_from(declared.part(0)), declared.length)
        case "Matrix":
            return Type("matrix", 0, type_from(declared.part(0)), declared.length)
    hint = "reach its parts with `spvkit.rewrite.Builder` first"
    raise mismatch(f"expected a scalar, a vector or a matrix, not {declared!r}", hint)


def is_scalar(type: Type) -> bool:
    return type.element is None and not type.members


def part_of(type: Type, index: int = 0) -> Type:
    return type.element or type.members[index][1]


def length_of(type: Type) -> int:
    """Return the number of parts, for code that takes them one at a time."""
    if type._specialized_length:
        hint = "go through its elements with the builder's range"
        raise mismatch(f"Python cannot know the length of {type}", hint)
    return type.length or 0


def parts_of(type: Type) -> list[Type]:
    return [part_of(type, index) for index in range(length_of(type))]


def scalar_of(type: Type) -> Type:
    """Return the component of a vector or matrix. Any other type is its own."""
    return scalar_of(part_of(type)) if type.kind in ("vector", "matrix") else type


def lane_of(type: Type) -> Type:
    """Return the component of a vector. Any other type is its own."""
    return part_of(type) if type.kind == "vector" else type


def shaped_like(type: Type, scalar: Type) -> Type:
    return replace(type, element=scalar) if type.kind == "vector" else scalar


def unsigned_like(type: Type) -> Type:
    return shaped_like(type, Type("unsigned", lane_of(type).width))


def limits(type: Type) -> tuple[int, int]:
    low = -(1 << type.width - 1) if type.kind == "signed" else 0
    return low, low + (1 << type.width) - 1
