"""WebGPU: repair what Vulkan would reject, then rewrite what naga rejects or misreads."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spvkit.passes import DecomposeStridedArrays, DecomposeStridedMatrices, Pass, TransposeRowMajor
from spvkit.passes import _buffers as buffers
from spvkit.passes._inexpressible import RefuseInexpressible
from spvkit.targets import _vulkan

if TYPE_CHECKING:
    from spvkit.webgpu import Options


def passes(options: Options) -> list[Pass]:
    return [
        # Clean-up and specialization: first, so that nothing later works on what is dropped.
        # ---
        RefuseInexpressible(),
        # Vulkan's repairs, and pointer arguments.
        *_vulkan.PASSES,
        # ---
        # Stage interfaces.
        # ---
        # Textures, samplers and descriptor arrays.
        # ---
        # Buffers and layouts. naga mixes up a BufferBlock with a Block that has the same members.
        buffers.ConvertBufferBlocks(),
        buffers.ConvertPushConstants(),
        buffers.InferBufferAccess(),
        buffers.DropCoherence(),
        TransposeRowMajor(),
        DecomposeStridedMatrices(),
        DecomposeStridedArrays(wgsl=True),
        # ---
        # Instructions: last, since the passes before them may write any valid SPIR-V.
        # ---
    ]
