"""Declares the builder's types and constants in a module, and lays out buffers."""

from __future__ import annotations

from typing import Literal, TypeAlias

from spvkit import ir
from spvkit.build._errors import mismatch
from spvkit.build._types import AGGREGATES, Type, is_scalar, part_of, parts_of, scalar_of
from spvkit.errors import _usage_error

Layout: TypeAlias = Literal["std140", "std430"] | None
Constant: TypeAlias = "bool | int | float | tuple[Constant, ...] | None"
"""A checked literal. `None` is the zero of any type."""

LAYOUTS: dict[str, Layout] = {
    "StorageBuffer": "std430",
    "PushConstant": "std430",
    "Uniform": "std140",
}
_NARROW_CAPABILITIES = {
    "StorageBuffer": "StorageBuffer{}BitAccess",
    "PushConstant": "StoragePushConstant{}",
    "Uniform": "UniformAndStorageBuffer{}BitAccess",
}
# For each narrow width, the version of SPIR-V that took in its storage extension.
_NARROW_VERSIONS = {8: (1, 5), 16: (1, 3)}


class Declarations:
    def __init__(self, module: ir.Module) -> None:
        self.module = module
        self._types: dict[tuple[Type, Layout], ir.Type] = {}

    def type(self, type: Type, layout: Layout = None) -> ir.Type:
        """Vulkan forbids offsets and strides outside buffers, so each layout has its own types."""
        key = type, layout if type.kind in AGGREGATES else None
        if (found := self._types.get(key)) is None:
            found = self._types[key] = self._declare(*key)
        return found

    def _declare(self, type: Type, layout: Layout) -> ir.Type:
        module = self.module
        match type.kind:
            case "bool":
                return module.get_type("Bool")
            case "signed" | "unsigned":
                return module.int_type(type.width, type.kind == "signed")
            case "float":
                return module.float_type(type.width)
            case "vector" | "matrix":
                return module.get_type(
                    type.kind.title(), self.type(part_of(type)), type.length or 0
                )
            case "array":
                stride = _stride(type, layout) if layout else None
                element = self.type(part_of(type), layout)
                return module.array_type(element, type.length, stride=stride)
        return self._struct(type, layout)

    def _struct(self, type: Type, layout: Layout) -> ir.Type:
        struct = self.module.add_struct_type(*(self.type(part, layout) for part in parts_of(type)))
        for index, (name, _) in enumerate(type.members):
            struct.set_member_name(index, name)
        for index, offset in enumerate(_offsets(type, layout)[:-1] if layout else ()):
            struct.decorate("Offset", offset, member=index)
            inner = part_of(type, index)
            while inner.kind == "array":
                inner = part_of(inner)
            if inner.kind == "matrix":
                struct.decorate("ColMajor", member=index)
                struct.decorate("MatrixStride", _stride(inner, layout), member=index)
        return struct

    def block(self, contents: Type, storage_class: str) -> ir.Type:
        """Make the struct that a buffer must be, with the contents as its one member."""
        for scalar in sorted(_scalars(contents), key=repr):
            if scalar.kind == "bool":
                raise mismatch("a buffer cannot hold a bool_", "store a u32")
            if version := _NARROW_VERSIONS.get(scalar.width):
                capability = _NARROW_CAPABILITIES[storage_class].format(scalar.width)
                self.module.require_capability(capability)
                self.require_before(version, f"SPV_KHR_{scalar.width}bit_storage")
        if storage_class == "StorageBuffer":
            self.require_before((1, 3), "SPV_KHR_storage_buffer_storage_class")
        contents = Type("struct", length=1, members=(("contents", contents),))
        if _size(contents, LAYOUTS[storage_class]) >= 2**32:
            raise _usage_error("a buffer's type must be smaller than 4 GiB")
        return self._struct(contents, LAYOUTS[storage_class]).decorate("Block")

    def require_before(self, version: tuple[int, int], extension: str) -> None:
        if self.module.version < version:
            self.module.require_extension(extension)

    def constant(self, type: Type, value: Constant) -> ir.Instruction:
        declared = self.type(type)
        if value is None:
            return self.module.declare("OpConstantNull", type=declared)
        if not isinstance(value, tuple):
            return self.module.constant(declared, value)
        parts = map(self.constant, parts_of(type), value)
        return self.module.declare("OpConstantComposite", *parts, type=declared)


def _scalars(type: Type) -> set[Type]:
    if is_scalar(type):
        return {type}
    parts = [type.element] if type.element else parts_of(type)
    return {scalar for part in parts for scalar in _scalars(part)}


def _alignment(type: Type, layout: Layout) -> int:
    if is_scalar(type) or type.kind == "vector":
        return scalar_of(type).width // 8 * {None: 1, 2: 2}.get(type.length, 4)
    parts = [type.element] if type.element else parts_of(type)
    return max(16 if layout == "std140" else 1, *(_alignment(part, layout) for part in parts))


def _size(type: Type, layout: Layout) -> int:
    if is_scalar(type) or type.kind == "vector":
        return scalar_of(type).width // 8 * (type.length or 1)
    if type.kind == "struct":
        return _round_up(_offsets(type, layout)[-1], _alignment(type, layout))
    return _stride(type, layout) * (type.length or 1)


def _stride(type: Type, layout: Layout) -> int:
    return _round_up(_size(part_of(type), layout), _alignment(type, layout))


def _offsets(struct: Type, layout: Layout) -> list[int]:
    """Return where each member starts, and then where the last one ends."""
    offsets = [0]
    for member in parts_of(struct):
        offsets[-1] = _round_up(offsets[-1], _alignment(member, layout))
        offsets.append(offsets[-1] + _size(member, layout))
    return offsets


def _round_up(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment
