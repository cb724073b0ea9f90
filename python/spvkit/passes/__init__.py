"""The passes. Each is a frozen dataclass whose fields are its options."""

from spvkit.passes.aggregates import ScalarReplacement
from spvkit.passes.cleanup.compact_ids import CompactIds
from spvkit.passes.cleanup.dead_code import RemoveDeadCode
from spvkit.passes.cleanup.unused import RemoveUnused
from spvkit.passes.constants.folding import FoldConstants
from spvkit.passes.control_flow.interlocks import PlaceInterlocks
from spvkit.passes.control_flow.split_blocks import SplitBlocks
from spvkit.passes.control_flow.split_critical_edges import SplitCriticalEdges
from spvkit.passes.control_flow.split_multi_entry_loops import SplitMultiEntryLoops
from spvkit.passes.control_flow.structurize import Structurize
from spvkit.passes.control_flow.unroll_loops import UnrollLoops
from spvkit.passes.layout import (
    DecomposeStridedArrays,
    DecomposeStridedMatrices,
    TransposeRowMajor,
)
from spvkit.passes.pointers import DirectVariableAccess
from spvkit.passes.pointers.counters import SupplyCounters
from spvkit.rewrite import Pass, option

__all__ = [
    "CompactIds",
    "DecomposeStridedArrays",
    "DecomposeStridedMatrices",
    "DirectVariableAccess",
    "FoldConstants",
    "Pass",
    "PlaceInterlocks",
    "RemoveDeadCode",
    "RemoveUnused",
    "ScalarReplacement",
    "SplitBlocks",
    "SplitCriticalEdges",
    "SplitMultiEntryLoops",
    "Structurize",
    "SupplyCounters",
    "TransposeRowMajor",
    "UnrollLoops",
    "option",
]
