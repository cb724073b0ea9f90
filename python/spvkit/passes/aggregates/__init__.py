"""The pass `scalar-replacement`.

A split value or pointer is a tree with a leaf for each part that stays whole. `shapes` says which
types are split, `trees` takes trees apart and puts them together, and `splitting` rewrites each
instruction on them. `resources` and `variables` choose what to split.
"""

from __future__ import annotations

from dataclasses import dataclass

from spvkit.errors import Diagnostic
from spvkit.ir import Module
from spvkit.passes.aggregates.resources import split_illegal_aggregates
from spvkit.passes.aggregates.variables import split_variables
from spvkit.rewrite import Pass, option, usage_error


@dataclass(frozen=True)
class ScalarReplacement(Pass):
    """Split local structs and arrays into a variable or a value for each part."""

    only_illegal: bool = option(
        False, "split only those that hold a handle or a pointer where Vulkan forbids it"
    )
    max_parts: int = option(64, "the most parts to split a legal struct or array into")

    wakes_on = ("OpTypeStruct", "OpTypeArray", "OpTypeRuntimeArray")

    def __post_init__(self) -> None:
        if self.max_parts < 1:
            raise usage_error(f"max-parts must be at least 1, not {self.max_parts}")

    @property
    def only_repairs(self) -> bool:
        return self.only_illegal

    def apply(self, module: Module) -> list[Diagnostic]:
        notes = split_illegal_aggregates(module)
        return notes if self.only_illegal else notes + split_variables(module, self.max_parts)
