"""Passes that keep specialization constants overridable wherever WebGPU can express them."""

from spvkit.passes._specialization.evaluate import EvaluateSpecConstants, ShieldOverrides
from spvkit.passes._specialization.freeze import FreezeSpecConstants
from spvkit.passes._specialization.values import SetSpecConstants
from spvkit.passes._specialization.workgroup_size import ResolveWorkgroupSize

__all__ = [
    "EvaluateSpecConstants",
    "FreezeSpecConstants",
    "ResolveWorkgroupSize",
    "SetSpecConstants",
    "ShieldOverrides",
]
