"""The passes. Each is a frozen dataclass whose fields are its options."""

from spvkit.passes._base import Pass, option
from spvkit.passes._compact_ids import CompactIds
from spvkit.passes._place_interlocks import PlaceInterlocks
from spvkit.passes._split_blocks import SplitBlocks
from spvkit.passes._split_critical_edges import SplitCriticalEdges
from spvkit.passes._split_multi_entry_loops import SplitMultiEntryLoops
from spvkit.passes._structurize import Structurize

__all__ = [
    "CompactIds",
    "Pass",
    "PlaceInterlocks",
    "SplitBlocks",
    "SplitCriticalEdges",
    "SplitMultiEntryLoops",
    "Structurize",
    "option",
]
