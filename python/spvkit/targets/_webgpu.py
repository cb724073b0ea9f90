"""WebGPU: repair what Vulkan would reject, then rewrite what naga rejects or misreads."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spvkit.passes import (
    DecomposeStridedArrays,
    DecomposeStridedMatrices,
    DirectVariableAccess,
    Pass,
    TransposeRowMajor,
    _cleanup,
    _handles,
    _instructions,
    _interfaces,
    _specialization,
)
from spvkit.passes import _buffers as buffers
from spvkit.passes._inexpressible import RefuseInexpressible
from spvkit.targets import _vulkan

if TYPE_CHECKING:
    from spvkit.webgpu import Options


def passes(options: Options) -> list[Pass]:
    return [
        # Before specialization, which knows only plain composites.
        _instructions.ExpandReplicates(),
        # Early, so that nothing works on what is dropped. Debug records and hints keep it alive.
        _cleanup.StripNonSemantic(),
        _cleanup.StripHints(),
        _cleanup.RemoveUnused(),
        # Freezing takes the defaults, and leaves only what a function can compute.
        _specialization.SetSpecConstants(options.constants),
        _specialization.FreezeSpecConstants(),
        _specialization.ResolveWorkgroupSize(),
        _specialization.EvaluateSpecConstants(),
        _specialization.ShieldOverrides(),
        # After clean-up, so that what is unused is no obstacle.
        RefuseInexpressible(),
        # Vulkan's repairs, and pointer arguments.
        *_vulkan.PASSES,
        DirectVariableAccess(handles=True),
        # These leave only loads and stores to touch memory, for the passes that follow pointers.
        _instructions.SimplifyMemoryAccess(),
        _instructions.ExpandFloatParts(),
        # The rest of the interface passes need a function and built-ins of each stage's own.
        _interfaces.SeparateEntryPoints(),
        _interfaces.TrimInterfaces(),
        _interfaces.FlattenInterfaces(),
        _interfaces.RemoveEarlyTests(options.approximate),
        _interfaces.ReplaceBuiltIns(options.approximate),
        _interfaces.SupplyHostValues(options.zero_host_values),
        # What has become Private by now keeps its initializer.
        _interfaces.StoreInitializers(),
        _interfaces.AddPosition(),
        *[_interfaces.FlipY()] * options.flip_y,
        _interfaces.MatchInterpolation(options._interpolation),
        _interfaces.NormalizeInterpolation(),
        _interfaces.PairBlendSources(),
        # An empty struct that was a stage variable has no locations, so it is filled only now.
        _cleanup.FillEmptyStructs(),
        # Settings name a descriptor array, and its elements must agree, so these precede its split.
        _handles.LowerSparseImages(approximate=options.approximate),
        _handles.SetImageFormats(image_formats=options.image_formats),
        _handles.FetchInputAttachments(),
        _handles.LowerImageDimensions(),
        # Before the samplers are split off, so that one switch picks a texture with its sampler.
        _handles.SplitDescriptorArrays(array_lengths=options.array_lengths),
        _handles.SplitCombinedSamplers(),
        # These judge each texture and sampler by its own uses.
        _handles.SeparateComparisons(),
        _handles.InferImageAccess(),
        # After all that write image instructions. The first may ask for sizes.
        _handles.LowerImageInstructions(approximate=options.approximate),
        _handles.SupplyLayerCounts(),
        # naga mixes up a BufferBlock with a Block that has the same members.
        buffers.ConvertBufferBlocks(),
        buffers.ConvertPushConstants(),
        buffers.InferBufferAccess(),
        buffers.DropCoherence(),
        # Before layouts, which pad the arrays that vectors with atomics become.
        _instructions.RetypeAtomics(),
        _instructions.SplitAtomicStructs(),
        TransposeRowMajor(),
        DecomposeStridedMatrices(),
        DecomposeStridedArrays(wgsl=True),
        # Instructions come late, since the passes before them may write any valid SPIR-V.
        _instructions.UnifyDiscards(),
        _instructions.MergeBarriers(),
        _instructions.LoadBeforeExchange(),
        _instructions.UnfuseMultiplyAdd(approximate=options.approximate),
        _instructions.ExpandComposites(),
        _instructions.ExpandGeometry(),
        _instructions.ExpandTrinaryMinMax(),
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
        # After the others, any of which may write an operation on constants.
        _instructions.DeferConstantOperations(),
        # The one pass whose result Vulkan does not take.
        _interfaces.ScalarizeSampleMask(),
        # What the passes have left behind. Lines go late, since refusals quote them.
        _cleanup.RemoveUnused(),
        _cleanup.StripLines(),
        # No other pass removes a capability or an extension.
        _cleanup.TrimCapabilities(),
    ]
