"""The passes. Each is a frozen dataclass whose fields are its options."""

from spvkit.passes._base import Pass, option
from spvkit.passes._compact_ids import CompactIds
from spvkit.passes._direct_access import DirectVariableAccess
from spvkit.passes._interlocks import PlaceInterlocks
from spvkit.passes._layout import (
    DecomposeStridedArrays,
    DecomposeStridedMatrices,
    TransposeRowMajor,
)
from spvkit.passes._split_blocks import SplitBlocks
from spvkit.passes._split_critical_edges import SplitCriticalEdges
from spvkit.passes._split_multi_entry_loops import SplitMultiEntryLoops
from spvkit.passes._structurize import Structurize

__all__ = [
    "CompactIds",
    "DecomposeStridedArrays",
    "DecomposeStridedMatrices",
    "DirectVariableAccess",
    "Pass",
    "PlaceInterlocks",
    "SplitBlocks",
    "SplitCriticalEdges",
    "SplitMultiEntryLoops",
    "Structurize",
    "TransposeRowMajor",
    "option",
]
