"""WebGPU: repair what Vulkan would reject, then rewrite what naga rejects or misreads."""

from __future__ import annotations

from spvkit import _checking, _wgsl
from spvkit._running import Report, run_atomically
from spvkit.ir import Module
from spvkit.passes import Pass
from spvkit.targets import _vulkan
from spvkit.webgpu import Options


def passes(options: Options) -> list[Pass]:
    return [
        # Clean-up and specialization: first, so that nothing later works on what is dropped.
        # ---
        # Vulkan's repairs, and pointer arguments.
        *_vulkan.PASSES,
        # ---
        # Stage interfaces.
        # ---
        # Textures, samplers and descriptor arrays.
        # ---
        # Buffers and layouts.
        # ---
        # Instructions: last, since the passes before them may write any valid SPIR-V.
        # ---
    ]


def legalize(module: Module, options: Options | None, validator: str | None) -> Report:
    def verify() -> None:
        _checking.verify(module, _vulkan.environment(module, "vulkan"), validator)
        _wgsl.validate(module)

    return run_atomically(module, passes(options or Options()), verify)
