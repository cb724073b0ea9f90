"""Passes that rewrite the instructions which naga rejects or misreads."""

from spvkit.passes._instructions.atomic_types import RetypeAtomics
from spvkit.passes._instructions.atomics import SplitAtomicStructs
from spvkit.passes._instructions.barriers import MergeBarriers
from spvkit.passes._instructions.comparisons import PreserveNans
from spvkit.passes._instructions.composites import ExpandComposites, ExpandReplicates
from spvkit.passes._instructions.constants import (
    ComputeNonFiniteConstants,
    DeferConstantOperations,
    DefineUndefined,
)
from spvkit.passes._instructions.control_flow import SimplifyControlFlow, UnifyDiscards
from spvkit.passes._instructions.exchange import ExposeExchangeResults, LoadBeforeExchange
from spvkit.passes._instructions.floats import ExpandBitcasts, ExpandFloatParts, UnfuseMultiplyAdd
from spvkit.passes._instructions.geometry import ExpandGeometry
from spvkit.passes._instructions.integers import ExpandIntegerOperations
from spvkit.passes._instructions.memory import LocalizeOperands, SimplifyMemoryAccess
from spvkit.passes._instructions.signedness import MatchSignedness
from spvkit.passes._instructions.trinary import ExpandTrinaryMinMax

__all__ = [
    "ComputeNonFiniteConstants",
    "DeferConstantOperations",
    "DefineUndefined",
    "ExpandBitcasts",
    "ExpandComposites",
    "ExpandFloatParts",
    "ExpandGeometry",
    "ExpandIntegerOperations",
    "ExpandReplicates",
    "ExpandTrinaryMinMax",
    "ExposeExchangeResults",
    "LoadBeforeExchange",
    "LocalizeOperands",
    "MatchSignedness",
    "MergeBarriers",
    "PreserveNans",
    "RetypeAtomics",
    "SimplifyControlFlow",
    "SimplifyMemoryAccess",
    "SplitAtomicStructs",
    "UnfuseMultiplyAdd",
    "UnifyDiscards",
]
