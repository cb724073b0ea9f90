"""The pass `direct-variable-access`.

A pointer or a handle is described by the `places` that it may stand for, and at run time by its
`coordinates`: which of them it is, and the indices that they leave open. `tracing` works out the
places in each function for each signature, without editing. `rewriting` then makes parameters,
results, phis and variables carry coordinates, and `branching` serves uses with several places.
"""

from __future__ import annotations

from dataclasses import dataclass

from spvkit.errors import Diagnostic
from spvkit.ir import Module
from spvkit.passes.aggregates.resources import split_illegal_aggregates
from spvkit.passes.pointers.driver import rewrite_module
from spvkit.passes.pointers.locals import expand_copies, promote_handles
from spvkit.rewrite import Pass, option

_ALWAYS = ("StorageBuffer", "Uniform", "PushConstant", "Workgroup")


@dataclass(frozen=True)
class DirectVariableAccess(Pass):
    """Replace pointer arguments with indices, in one variant of the callee for each shape."""

    function: bool = option(False, "also rewrite legal pointers to Function storage")
    private: bool = option(False, "also rewrite legal pointers to Private storage")
    input: bool = option(False, "rewrite pointers to Input storage, which no call may take anyway")
    output: bool = option(
        False, "rewrite pointers to Output storage, which no call may take anyway"
    )
    handles: bool = option(False, "also rewrite legal images and samplers, by pointer or by value")
    only_illegal: bool = option(False, "rewrite only what Vulkan forbids in this module")
    max_variants: int | None = option(
        None, "the most variants to make; none means 1,000, and 4 for each function"
    )

    @property
    def only_repairs(self) -> bool:
        return self.only_illegal

    def apply(self, module: Module) -> list[Diagnostic]:
        classes = self._storage_classes()
        notes = split_illegal_aggregates(module, handle_arrays="UniformConstant" in classes)
        sites = module.pointer_sites(classes)
        if not sites.instructions:
            return notes
        while expand_copies(sites):
            sites = module.pointer_sites(classes)
        sites = promote_handles(module, sites, classes)
        return notes + rewrite_module(module, sites, frozenset(classes), self.max_variants)

    def _storage_classes(self) -> tuple[str, ...]:
        if self.only_illegal:
            return ()
        optional = {
            "Function": self.function,
            "Private": self.private,
            "Input": self.input,
            "Output": self.output,
            "UniformConstant": self.handles,
        }
        return (*_ALWAYS, *(name for name, is_chosen in optional.items() if is_chosen))
