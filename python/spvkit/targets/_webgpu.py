"""WebGPU: repair what Vulkan would reject, then rewrite what naga rejects or misreads."""

from __future__ import annotations

from spvkit import _checking, _wgsl
from spvkit._running import Report, run_atomically
from spvkit.ir import Module
from spvkit.passes import Pass, _cleanup, _interfaces, _specialization
from spvkit.targets import _vulkan
from spvkit.webgpu import Options


def passes(options: Options) -> list[Pass]:
    return [
        # Clean-up and specialization: first, so that nothing later works on what is dropped.
        # Debug records and hints would keep unused things alive.
        _cleanup.StripNonSemantic(),
        _cleanup.StripHints(),
        _cleanup.RemoveUnused(),
        # Freezing takes the defaults, and leaves only what a function can compute.
        _specialization.SetSpecConstants(options.constants),
        _specialization.FreezeSpecConstants(),
        _specialization.ResolveWorkgroupSize(),
        _specialization.EvaluateSpecConstants(),
        _specialization.ShieldOverrides(),
        # ---
        # Vulkan's repairs, and pointer arguments.
        *_vulkan.PASSES,
        # ---
        # Stage interfaces.
        # The others write code into an entry point's function, and need each built-in on its own.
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
        _interfaces.NormalizeInterpolation(),
        _interfaces.PairBlendSources(),
        # An empty struct that was a stage variable has no locations, so it is filled only now.
        _cleanup.FillEmptyStructs(),
        # ---
        # Textures, samplers and descriptor arrays.
        # ---
        # Buffers and layouts.
        # ---
        # Instructions: last, since the passes before them may write any valid SPIR-V.
        # ---
        # The one pass whose result Vulkan does not take.
        _interfaces.ScalarizeSampleMask(),
        # What the passes have left behind. Lines go late, since refusals quote them.
        _cleanup.RemoveUnused(),
        _cleanup.StripLines(),
        _cleanup.TrimCapabilities(),
    ]


def legalize(module: Module, options: Options | None, validator: str | None) -> Report:
    def verify() -> None:
        _checking.verify(module, _vulkan.environment(module, "vulkan"), validator)
        _wgsl.validate(module)

    return run_atomically(module, passes(options or Options()), verify)
