"""Decides which entry points get new sections, and which functions lose their interlocks."""

from __future__ import annotations

from collections.abc import Iterator

from spvkit.errors import Diagnostic, RefusalError
from spvkit.ir import Function, Module
from spvkit.passes.control_flow.interlocks import modes
from spvkit.passes.control_flow.interlocks.calls import Calls, end_before_discards
from spvkit.rewrite import InterlockUse, place_interlocks, walk


def repair(module: Module, use: InterlockUse) -> Iterator[Diagnostic]:
    calls = Calls(module, use)
    yield from modes.repair(module, calls)
    interlocked = modes.by_function(module)
    cleared = _functions_to_clear(
        calls, [f for f in calls.entries if f not in interlocked or f in use.faults]
    )
    entries = [entry for entry in calls.entries if entry in interlocked and entry in cleared]
    for entry in entries:
        _require_placeable(entry, calls, use.faults.get(entry))

    notes, inside = place_interlocks(module, entries, cleared & calls.with_interlocks)
    yield from notes
    for entry in calls.entries:
        if entry in calls.with_interlocks and entry not in interlocked:
            yield entry.diagnostic("interlocks-removed", "removed the interlocks of another stage")
    yield from end_before_discards(inside, calls)


def _functions_to_clear(calls: Calls, entries: list[Function]) -> set[Function]:
    """Clearing a shared callee changes its other callers too, so they need new sections as well."""
    live = calls.with_interlocks & calls.reached_from(calls.entries)

    def neighbours(function: Function) -> frozenset[Function]:
        return live.intersection((*calls.callees[function], *calls.callers[function]))

    return set(walk(entries, neighbours))


def _require_placeable(entry: Function, calls: Calls, fault: Diagnostic | None) -> None:
    if fault and fault.code == "interlock-recursion":
        raise RefusalError(fault)
    if callers := calls.callers[entry]:
        message = f"%{callers[0].id} calls the entry point %{entry.id}, which SPIR-V forbids"
        raise RefusalError(entry.diagnostic("interlock-recursion", message))
