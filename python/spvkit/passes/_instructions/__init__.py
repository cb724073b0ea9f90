"""Passes that rewrite the instructions which naga rejects or misreads."""

from spvkit.passes._instructions._atomic_types import RetypeAtomics
from spvkit.passes._instructions._atomics import SplitAtomicStructs
from spvkit.passes._instructions._barriers import MergeBarriers
from spvkit.passes._instructions._comparisons import PreserveNans
from spvkit.passes._instructions._composites import ExpandComposites, ExpandReplicates
from spvkit.passes._instructions._constants import (
    ComputeNonFiniteConstants,
    DeferConstantOperations,
    DefineUndefined,
)
from spvkit.passes._instructions._control_flow import SimplifyControlFlow, UnifyDiscards
from spvkit.passes._instructions._exchange import ExposeExchangeResults, LoadBeforeExchange
from spvkit.passes._instructions._floats import ExpandBitcasts, ExpandFloatParts, UnfuseMultiplyAdd
from spvkit.passes._instructions._geometry import ExpandGeometry
from spvkit.passes._instructions._integers import ExpandIntegerOperations
from spvkit.passes._instructions._memory import LocalizeOperands, SimplifyMemoryAccess
from spvkit.passes._instructions._signedness import MatchSignedness
from spvkit.passes._instructions._trinary import ExpandTrinaryMinMax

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
