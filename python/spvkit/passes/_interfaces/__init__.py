"""Passes that give stage interfaces and entry points the forms that WebGPU has."""

from spvkit.passes._interfaces.built_ins import ReplaceBuiltIns, ScalarizeSampleMask
from spvkit.passes._interfaces.entry_points import SeparateEntryPoints, TrimInterfaces
from spvkit.passes._interfaces.flatten import FlattenInterfaces
from spvkit.passes._interfaces.fragment_tests import RemoveEarlyTests
from spvkit.passes._interfaces.host_values import SupplyHostValues
from spvkit.passes._interfaces.initializers import StoreInitializers
from spvkit.passes._interfaces.position import AddPosition, FlipY
from spvkit.passes._interfaces.varyings import (
    MatchInterpolation,
    NormalizeInterpolation,
    PairBlendSources,
)

__all__ = [
    "AddPosition",
    "FlattenInterfaces",
    "FlipY",
    "MatchInterpolation",
    "NormalizeInterpolation",
    "PairBlendSources",
    "RemoveEarlyTests",
    "ReplaceBuiltIns",
    "ScalarizeSampleMask",
    "SeparateEntryPoints",
    "StoreInitializers",
    "SupplyHostValues",
    "TrimInterfaces",
]
