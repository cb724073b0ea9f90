"""Brings image instructions into the forms that naga reads correctly.

Each step changes an `Access`, which is written back if it differs.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from spvkit.errors import Diagnostic
from spvkit.ir import Instruction, Module
from spvkit.passes._base import Pass, option
from spvkit.passes._handles import _images
from spvkit.passes._handles._images import Access
from spvkit.passes._handles._writer import (
    count_of,
    difference,
    drop_capabilities,
    numbers_of,
    scalar_of,
    type_of,
)
from spvkit.passes._host import inexpressible

_REFUSED = {
    "OpImageTexelPointer": ("image atomics", "use a storage buffer"),
    "OpImageQueryLod": ("queries of the level of detail", None),
}
_OFFSETS = range(-8, 8)
_WHOLE = ("OpConvertSToF", "OpConvertUToF")
_ROUNDINGS = ("Round", "RoundEven", "Trunc", "Floor", "Ceil")


@dataclass(frozen=True)
class LowerImageInstructions(Pass):
    """Rewrite the image operands that naga drops or misreads, or refuse them."""

    approximate: bool = option(False, "allow levels of detail and offsets that are nearly right")

    def apply(self, module: Module) -> list[Diagnostic]:
        for found in module.find(*_REFUSED):
            raise inexpressible(found, *_REFUSED[found.opcode])
        approximations = _Approximations(self.approximate)
        for instruction in module.find(*_images.ACCESSES):
            access = Access.of(instruction)
            before = access.opcode, access.arguments()
            _check_extension(access)
            if access.opcode in _images.TEXEL_ACCESSES:
                _lower_texel_access(access)
            elif _lower_sampling(access, approximations):
                continue
            if (access.opcode, access.arguments()) != before:
                access.save()
        if any(map(module.has_capability, ("MinLod", "ImageGatherExtended"))):
            drop_capabilities(module, "MinLod", "ImageGatherExtended")
        return [
            difference(found, "approximated", message) for found, message in approximations.made
        ]


class _Approximations:
    def __init__(self, is_allowed: bool) -> None:
        self._is_allowed = is_allowed
        self.made: list[tuple[Instruction, str]] = []

    def ask(self, access: Access, feature: str, effect: str) -> None:
        if not self._is_allowed:
            raise inexpressible(access.instruction, feature, f"the option approximate {effect}")
        self.made.append((access.instruction, f"WebGPU lacks {feature}, so this {effect}"))


def _check_extension(access: Access) -> None:
    """In WebGPU the texel type alone says whether a texture is signed."""
    contrary = "ZeroExtend" if access.image.texel.signed else "SignExtend"
    if contrary in access.operands:
        raise inexpressible(access.instruction, f"{contrary} on texels of the other signedness")


def _lower_texel_access(access: Access) -> None:
    writer, image = access.writer, access.image
    if image.is_storage and (level := access.take("Lod")) and numbers_of(level) != [0]:
        raise inexpressible(access.instruction, "a level of a storage image")
    if offset := access.take("ConstOffset", "Offset"):
        access.coordinate = writer.as_integers(access.coordinate)
        access.move_to(writer.apply("OpIAdd", access.position(), writer.as_integers(offset)))
    if image.has_levels and "Lod" not in access.operands:
        access.operands["Lod"] = (writer.integer(0),)
    for sample in access.operands.get("Sample", ()):
        # naga does not carry this operand out of the construct that made it.
        if sample.block not in (None, access.instruction.block):
            access.operands["Sample"] = (writer.apply("OpCopyObject", sample),)
    _declare_position_type(access)


def _declare_position_type(access: Access) -> None:
    """naga panics unless the module has a nameless vector type for the coordinate less its layer."""
    if access.image.axes > 1 and access.image.dim != "Cube":
        type = access.writer.shaped(scalar_of(type_of(access.coordinate)), access.image.axes)
        type.name = None
        if count_of(access.coordinate) > access.image.axes and not type.users:
            access.move_to(access.position())


def _lower_sampling(access: Access, approximations: _Approximations) -> bool:
    """Return whether the instruction has been replaced."""
    is_gather = access.opcode in _images.GATHERS
    if is_gather and access.operands.keys() & {"Bias", "Lod", "MinLod"}:
        raise inexpressible(access.instruction, "gathers from another level than the first")
    if not is_gather and access.image.texel.kind != "Float":
        raise inexpressible(access.instruction, "sampling an integer texture", "fetch its texels")
    if access.opcode == "OpImageGather" and access.extra and access.extra.opcode != "OpConstant":
        if numbers_of(access.extra) != [0]:
            raise inexpressible(access.instruction, "gathers of a component that is not fixed")
        access.extra = access.writer.integer(0)
    if access.image.arrayed:
        _round_layer(access)
    if offsets := access.take("ConstOffsets", "Offsets"):
        _gather_each(access, offsets, approximations)
        return True
    if floor := access.take("MinLod"):
        _clamp_level(access, floor, approximations)
    if "Dref" in access.opcode:
        _compare_at_first_level(access, approximations)
    if offset := access.take("ConstOffset", "Offset"):
        _apply_offset(access, offset, approximations)
    return False


def _round_layer(access: Access) -> None:
    """Vulkan takes the nearest layer, and naga truncates."""
    writer, axis = access.writer, access.image.axes
    if not _is_whole(access.coordinate, axis):
        layer = writer.glsl("RoundEven", writer.component(access.coordinate, axis))
        access.coordinate = writer.join([access.position(), layer])


def _is_whole(coordinate: Instruction, axis: int) -> bool:
    if numbers := numbers_of(coordinate):
        return axis < len(numbers) and float(numbers[axis]).is_integer()
    if coordinate.opcode != "OpCompositeConstruct":
        return False
    parts = [part for part in coordinate.operand_definitions for _ in range(count_of(part))]
    layer = parts[min(axis, len(parts) - 1)]
    if layer.opcode == "OpExtInst":
        return layer.operands[1] in _ROUNDINGS
    number = layer.constant_value
    return layer.opcode in _WHOLE or (number is not None and float(number).is_integer())


def _gather_each(access: Access, offsets: Instruction, approximations: _Approximations) -> None:
    """Each offset gives one texel: the one that a gather returns last."""
    writer, type = access.writer, type_of(access.instruction)
    texels = []
    for index in range(4):
        if offsets.opcode == "OpConstantComposite":
            offset = offsets.operand_definition(index)
        else:
            offset = writer.emit("OpCompositeExtract", type_of(offsets).part(0), offsets, index)
        single = replace(access, operands=dict(access.operands))
        _apply_offset(single, offset, approximations)
        texels.append(writer.component(writer.emit(single.opcode, type, *single.arguments()), 3))
    access.instruction.replace("OpCompositeConstruct", *texels)


def _apply_offset(access: Access, offset: Instruction, approximations: _Approximations) -> None:
    writer = access.writer
    if numbers := numbers_of(offset):
        signed = [(int(number) + 2**31) % 2**32 - 2**31 for number in numbers]
        if all(number in _OFFSETS for number in signed):
            type = writer.shaped(writer.module.int_type(signed=True), len(signed))
            if offset.type != type or offset.opcode == "OpConstantNull":
                offset = writer.module.constant(type, signed if signed[1:] else signed[0])
            access.operands["ConstOffset"] = (offset,)
            return
    level = access.operands.get("Lod")
    if access.opcode not in _images.GATHERS and not (level and _is_at_most_zero(level[0])):
        feature = "sampling with an offset that is not a constant from -8 to 7"
        approximations.ask(access, feature, "counts the offset in texels of the first level")
    access.unproject()
    size = writer.as_floats(_images.size_of(writer, access.handle))
    shift = writer.apply("OpFDiv", writer.as_floats(offset), size)
    position = writer.apply("OpFAdd", access.position(), shift)
    if access.image.arrayed:
        # A layer that is rounded in plain sight is left alone by the next run.
        layer = writer.component(access.coordinate, access.image.axes)
        position = writer.join([position, writer.glsl("RoundEven", layer)])
    access.coordinate = position


def _is_at_most_zero(value: Instruction) -> bool:
    numbers = numbers_of(value)
    return numbers is not None and max(numbers) <= 0


def _is_zero(value: Instruction) -> bool:
    numbers = numbers_of(value)
    return numbers is not None and not any(numbers)


def _clamp_level(access: Access, floor: Instruction, approximations: _Approximations) -> None:
    if _is_at_most_zero(floor):
        return
    if "Dref" in access.opcode or access.image.dim == "Cube":
        approximations.ask(access, "MinLod", "ignores it on cubes and in comparisons")
        return
    approximations.ask(access, "MinLod", "works out the level itself, without anisotropy")
    if "Implicit" in access.opcode:
        access.take_gradients()
    writer = access.writer
    size = writer.as_floats(_images.size_of(writer, access.handle))
    lengths = [
        writer.glsl("Length", writer.apply("OpFMul", gradient, size), type=type_of(floor))
        for gradient in access.operands.pop("Grad", ())
    ]
    # Clamping before the logarithm keeps a gradient of zero from it.
    longest = writer.glsl("Exp2", floor)
    for length in lengths:
        longest = writer.glsl("FMax", longest, length)
    access.operands["Lod"] = (writer.glsl("Log2", longest),)


def _compare_at_first_level(access: Access, approximations: _Approximations) -> None:
    """WebGPU compares at the implicit level or at the first."""
    operands = access.operands
    if (bias := access.take("Bias")) and not _is_zero(bias):
        approximations.ask(access, "depth comparisons with a bias", "ignores the bias")
    if all(map(_is_at_most_zero, operands.get("Lod", ()))) and all(
        map(_is_zero, operands.get("Grad", ()))
    ):
        return
    effect = "compares at the first level, which is exact for a texture with only one"
    approximations.ask(access, "depth comparisons at a chosen level", effect)
    access.take("Lod", "Grad")
    operands["Lod"] = (access.writer.module.constant(access.writer.module.float_type(), 0.0),)
