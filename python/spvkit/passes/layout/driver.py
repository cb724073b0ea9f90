"""The steps of a layout pass, in order."""

from __future__ import annotations

from collections.abc import Callable

from spvkit.errors import Diagnostic
from spvkit.ir import Module
from spvkit.passes.layout.memory import Memory
from spvkit.passes.layout.planning import Planner
from spvkit.passes.pointers.driver import rewrite_module
from spvkit.rewrite import Retyping, refusal


def retype(module: Module, planner: Callable[[], Planner], max_variants: int) -> list[Diagnostic]:
    memory = Memory(module, planner())
    if not memory.has_work:
        return []
    # An untyped access may read the layout of any type, even one that no variable has.
    for untyped in module.find("OpTypeUntypedPointerKHR"):
        raise refusal(
            untyped, "untyped-pointer", "layouts cannot be changed under untyped pointers"
        )
    retyping = Retyping(module, memory.defaults, max_variants=max_variants)
    notes = []
    if blocked := [*retyping.blocked_pointers(), *memory.chains_over_padded_elements()]:
        retyping.cancel()
        # These pointers, and all that flow to or from them, become indices.
        sites = module.pointer_sites(pointers=[one for one in blocked if one.is_live])
        notes = rewrite_module(module, sites, frozenset(), max_variants)
        memory = Memory(module, planner())
        retyping = Retyping(module, memory.defaults, max_variants=max_variants)
    memory.strip()
    notes += retyping.run()
    module.prune(*memory.stripped_types())
    return notes
