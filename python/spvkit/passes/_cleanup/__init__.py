"""Passes that remove what has no effect, but would be an obstacle."""

from spvkit.passes._cleanup.capabilities import TrimCapabilities
from spvkit.passes._cleanup.debug import StripLines, StripNonSemantic
from spvkit.passes._cleanup.empty_structs import FillEmptyStructs
from spvkit.passes._cleanup.hints import StripHints
from spvkit.passes._cleanup.unused import RemoveUnused

__all__ = [
    "FillEmptyStructs",
    "RemoveUnused",
    "StripHints",
    "StripLines",
    "StripNonSemantic",
    "TrimCapabilities",
]
