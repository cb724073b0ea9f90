"""Decides which entry points get new sections, and which functions lose their interlocks."""

from __future__ import annotations

from collections.abc import Iterator

from spvkit.errors import Diagnostic, RefusalError
from spvkit.ir import Function, Module
from spvkit.passes.control_flow.interlocks import modes
from spvkit.passes.control_flow.interlocks.calls import Calls, end_before_discards
from spvkit.rewrite import Placed, Survey, counted, flood, place_interlocks


def repair(module: Module, survey: Survey) -> Iterator[Diagnostic]:
    calls = Calls(module, survey)
    yield from modes.repair(module, calls)
    interlocked = modes.by_function(module)
    cleared = _functions_to_clear(
        calls, [f for f in calls.entries if f not in interlocked or f in survey.faults]
    )
    entries = [entry for entry in calls.entries if entry in interlocked and entry in cleared]
    for entry in entries:
        _require_placeable(entry, calls, survey.faults.get(entry))

    results = place_interlocks(module, entries, cleared & calls.holders)
    for entry, result in zip(entries, results, strict=True):
        yield entry.diagnostic("interlocks-placed", _summary(result))
    for entry in calls.entries:
        if entry in calls.holders and entry not in interlocked:
            yield entry.diagnostic("interlocks-removed", "removed the interlocks of another stage")
    inside = [call for result in results for call in result.discarding_calls]
    yield from end_before_discards(inside, calls)


def _functions_to_clear(calls: Calls, entries: list[Function]) -> set[Function]:
    """Clearing a shared callee changes its other callers too, so they need new sections as well."""
    live = calls.holders & calls.reached_from(calls.entries)

    def neighbours(function: Function) -> frozenset[Function]:
        return live.intersection((*calls.callees[function], *calls.callers[function]))

    return flood(entries, neighbours)


def _require_placeable(entry: Function, calls: Calls, fault: Diagnostic | None) -> None:
    if fault and fault.code == "interlock-recursion":
        raise RefusalError(fault)
    if callers := calls.callers[entry]:
        message = f"%{callers[0].id} calls the entry point %{entry.id}, which SPIR-V forbids"
        raise RefusalError(entry.diagnostic("interlock-recursion", message))


def _summary(result: Placed) -> str:
    text = f"placed {counted(result.begins, 'begin')} and {counted(result.ends, 'end')}"
    count = result.split_edges
    return f"{text}; split {counted(count, 'edge')}" if count else text
