"""The steps of a layout pass, in order."""

from __future__ import annotations

from spvkit.errors import Diagnostic
from spvkit.ir import Module
from spvkit.passes._base import counted
from spvkit.passes._compact_ids import CompactIds
from spvkit.passes._layout._lowering import lower_accesses
from spvkit.passes._layout._memory import Memory
from spvkit.passes._layout._planning import Planner
from spvkit.passes._layout._pointers import PointerRewriter
from spvkit.passes._layout._tracing import Tracer


def retype(module: Module, planner: Planner, max_variants: int) -> list[Diagnostic]:
    memory = Memory(module, planner)
    if not memory.has_work:
        return []
    # An unknown instruction could use a pointer unseen. Renumbering refuses just such modules.
    CompactIds().apply(module.copy())
    tracer = Tracer(module, memory, max_variants)
    tracer.trace()
    memory.retype()
    lower_accesses(module, tracer)
    spent = PointerRewriter(module, memory, tracer).run()
    variants = tracer.variants.finish()
    module.prune(*spent, *memory.leftovers())
    notes = [
        pointer.diagnostic("retyped", f"retyped %{pointer.id}")
        for pointer in tracer.shapes
        if pointer.is_live and pointer.opcode == "OpVariable"
    ]
    if variants:
        message = f"made {counted(len(variants), 'function variant')}"
        notes.append(Diagnostic(code="specialized", message=message))
    return notes
