"""Declares the builder's types and constants in a module, and lays out buffers."""

from __future__ import annotations

from typing import Literal, TypeAlias

from spvkit import ir
from spvkit.build._errors import mismatch
from spvkit.build._types import AGGREGATES, Type, is_scalar, part_of, parts_of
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
                element = self.type(part_of(type), layout)
                constant = type._specialized_length
                if constant and constant.module is not module:
                    raise _usage_error(f"the length of {type} belongs to another kernel")
                if constant and layout:
                    message = f"a buffer cannot hold {type}, since its offsets must be literals"
                    raise mismatch(message, "a storage buffer is an array of any length already")
                stride = _checked(element.layout_by(layout).array_stride) if layout else None
                return module.array_type(element, constant or type.length, stride=stride)
        return self._struct(type, layout)

    def _struct(self, type: Type, layout: Layout) -> ir.Type:
        struct = self.module.add_struct_type(*(self.type(part, layout) for part in parts_of(type)))
        for index, (name, _) in enumerate(type.members):
            struct.set_member_name(index, name)
        if layout is None:
            return struct
        placed = struct.layout_by(layout)
        _checked(placed.size)
        for index, member in enumerate(placed.members):
            struct.decorate("Offset", _checked(member.offset), member=index)
            if member.matrix_stride:
                struct.decorate("ColMajor", member=index)
                struct.decorate("MatrixStride", member.matrix_stride, member=index)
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


def _checked(size: int | None) -> int:
    if (size or 0) >= 2**32:
        raise _usage_error("a buffer's type must be smaller than 4 GiB")
    return size or 0
