"""The steps of a layout pass, in order."""

from __future__ import annotations

from collections.abc import Callable

from spvkit.errors import Diagnostic
from spvkit.ir import Instruction, Module
from spvkit.passes.layout.lowering import lower_accesses
from spvkit.passes.layout.memory import Memory
from spvkit.passes.layout.planning import Planner
from spvkit.passes.layout.pointers import PointerRewriter
from spvkit.passes.layout.tracing import Tracer
from spvkit.passes.pointers.driver import rewrite_module
from spvkit.rewrite import counted


def retype(module: Module, planner: Callable[[], Planner], max_variants: int) -> list[Diagnostic]:
    memory = Memory(module, planner())
    if not memory.has_work:
        return []
    module.require_understood()
    tracer = Tracer(module, memory, max_variants)
    tracer.trace()
    notes = []
    if stuck := tracer.stuck_pointers():
        tracer.variants.finish()
        notes = _make_direct(module, [one for one in stuck if one.is_live], max_variants)
        memory = Memory(module, planner())
        tracer = Tracer(module, memory, max_variants)
        tracer.trace()
    memory.retype()
    lower_accesses(module, tracer)
    spent = PointerRewriter(module, memory, tracer).run()
    variants = tracer.variants.finish()
    module.prune(*spent, *memory.leftovers())
    notes += [
        pointer.diagnostic("retyped", f"retyped %{pointer.id}")
        for pointer in tracer.shapes
        if pointer.is_live and pointer.opcode == "OpVariable"
    ]
    if variants:
        message = f"made {counted(len(variants), 'function variant')}"
        notes.append(Diagnostic(code="specialized", message=message))
    return notes


def _make_direct(module: Module, pointers: list[Instruction], budget: int) -> list[Diagnostic]:
    """Turn these pointers, and all that flow to or from them, into indices."""
    return rewrite_module(module, module.pointer_sites(pointers=pointers), frozenset(), budget)
