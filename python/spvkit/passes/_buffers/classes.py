"""Moves buffers to the storage classes that WebGPU has."""

from __future__ import annotations

from collections.abc import Iterator

from spvkit.errors import Diagnostic
from spvkit.ir import Module
from spvkit.passes._base import OptionlessPass, when
from spvkit.passes._buffers.blocks import block_of, change_storage_class
from spvkit.passes._host import Derived, free_binding


class ConvertPushConstants(OptionlessPass):
    """Turn push constants into a uniform buffer with the same offsets."""

    _trigger = when("StorageClass.PushConstant")

    def apply(self, module: Module) -> Iterator[Diagnostic]:
        variables = module.variables("PushConstant")
        # No entry point has two blocks of them, so all can share one binding.
        binding = free_binding(module) if variables else 0
        for variable in variables:
            change_storage_class(variable, "Uniform")
            variable.decorate("DescriptorSet", 0).decorate("Binding", binding)
            message = "the push constants are now a uniform buffer"
            yield Derived(message=message, variable=variable.id or 0, part="push-constants")


class ConvertBufferBlocks(OptionlessPass):
    """Move buffers that are marked BufferBlock to the StorageBuffer class."""

    _trigger = when("Decoration.BufferBlock")

    def apply(self, module: Module) -> None:
        blocks = dict.fromkeys(found.as_type() for found in module.decorated("BufferBlock"))
        if not blocks:
            return
        for variable in module.variables("Uniform"):
            if block_of(variable) in blocks:
                change_storage_class(variable, "StorageBuffer")
        for block in blocks:
            block.decorate("Block").undecorate("BufferBlock")
