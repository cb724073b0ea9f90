"""The passes that only the `webgpu` target needs. Each leaves a module that is valid for Vulkan."""

from spvkit.passes._buffers import (
    ConvertBufferBlocks,
    ConvertPushConstants,
    DropCoherence,
    InferBufferAccess,
)
from spvkit.passes._inexpressible import RefuseInexpressible

__all__ = [
    "ConvertBufferBlocks",
    "ConvertPushConstants",
    "DropCoherence",
    "InferBufferAccess",
    "RefuseInexpressible",
]
