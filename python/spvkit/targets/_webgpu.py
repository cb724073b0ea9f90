"""WebGPU: repair what Vulkan would reject, then rewrite what naga rejects or misreads."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spvkit.passes import Pass, _instructions
from spvkit.passes import _buffers as buffers
from spvkit.passes._inexpressible import RefuseInexpressible
from spvkit.targets import _vulkan

if TYPE_CHECKING:
    from spvkit.webgpu import Options


def passes(options: Options) -> list[Pass]:
    return [
        # Before specialization, which knows only plain composites.
        _instructions.ExpandReplicates(),
        # Clean-up and specialization: first, so that nothing later works on what is dropped.
        # ---
        RefuseInexpressible(),
        # Vulkan's repairs, and pointer arguments.
        *_vulkan.PASSES,
        # These leave only loads and stores to touch memory, for the passes that follow pointers.
        _instructions.SimplifyMemoryAccess(),
        _instructions.ExpandFloatParts(),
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
        # Before layouts, which pad the arrays that vectors with atomics become.
        _instructions.RetypeAtomics(),
        _instructions.SplitAtomicStructs(),
        # ---
        # Instructions: last, since the passes before them may write any valid SPIR-V.
        _instructions.DropHints(),
        _instructions.UnifyDiscards(),
        _instructions.MergeBarriers(),
        _instructions.LoadBeforeExchange(),
        _instructions.UnfuseMultiplyAdd(approximate=options.approximate),
        _instructions.ExpandComposites(),
        _instructions.ExpandGeometry(),
        _instructions.ExpandIntegerOperations(),
        _instructions.ExpandBitcasts(),
        _instructions.PreserveNans(),
        # After the expansions, which leave the signs of their operations to it.
        _instructions.MatchSignedness(),
        _instructions.SimplifyControlFlow(),
        # After the structurizer, which moves code out of scope and makes undefined values.
        _instructions.LocalizeOperands(),
        _instructions.ExposeExchangeResults(),
        _instructions.DefineUndefined(),
        _instructions.ComputeNonFiniteConstants(),
        # Last: any pass may write an operation on constants.
        _instructions.DeferConstantOperations(),
        # ---
    ]
