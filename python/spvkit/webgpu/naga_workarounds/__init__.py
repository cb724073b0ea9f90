"""The passes that are needed only because naga's SPIR-V reader rejects or misreads valid input."""

from spvkit.webgpu.naga_workarounds.branches import SimplifyControlFlow
from spvkit.webgpu.naga_workarounds.capabilities import TrimCapabilities
from spvkit.webgpu.naga_workarounds.constants import (
    ComputeNonFiniteConstants,
    DeferConstantOperations,
    DefineUndefined,
)
from spvkit.webgpu.naga_workarounds.exchange import ExposeExchangeResults, LoadBeforeExchange
from spvkit.webgpu.naga_workarounds.layer_counts import SupplyLayerCounts
from spvkit.webgpu.naga_workarounds.lines import StripLines
from spvkit.webgpu.naga_workarounds.operand_scopes import LocalizeOperands
from spvkit.webgpu.naga_workarounds.overrides import ShieldOverrides
from spvkit.webgpu.naga_workarounds.sample_mask import ScalarizeSampleMask
from spvkit.webgpu.naga_workarounds.signedness import MatchSignedness

__all__ = [
    "ComputeNonFiniteConstants",
    "DeferConstantOperations",
    "DefineUndefined",
    "ExposeExchangeResults",
    "LoadBeforeExchange",
    "LocalizeOperands",
    "MatchSignedness",
    "ScalarizeSampleMask",
    "ShieldOverrides",
    "SimplifyControlFlow",
    "StripLines",
    "SupplyLayerCounts",
    "TrimCapabilities",
]
