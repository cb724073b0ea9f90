"""Runs passes, all or nothing, and reports what they did."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING

from spvkit import _guards
from spvkit.errors import Diagnostic, _printable, _usage_error
from spvkit.ir import Module
from spvkit.passes import Pass
from spvkit.passes._registry import resolve

if TYPE_CHECKING:
    from spvkit.webgpu import HostReport


@dataclass(frozen=True, slots=True)
class PassReport:
    """What one pass did."""

    name: str
    changed: bool
    notes: tuple[Diagnostic, ...] = ()

    def to_json(self) -> dict[str, object]:
        notes = [note.to_json() for note in self.notes]
        return {"name": self.name, "changed": self.changed, "notes": notes}

    def __str__(self) -> str:
        lines = [f"{self.name}: {'changed' if self.changed else 'unchanged'}"]
        for note in self.notes:
            lines.append(
                f"  {note.function}: {note.message}" if note.function else f"  {note.message}"
            )
        return "\n".join(map(_printable, lines))


@dataclass(frozen=True, slots=True)
class Report:
    """What each pass of a run did, in order."""

    passes: tuple[PassReport, ...] = ()
    host: HostReport | None = None
    """After the `webgpu` target, how to bind and run the module."""

    @property
    def changed(self) -> bool:
        return any(report.changed for report in self.passes)

    def __iter__(self) -> Iterator[PassReport]:
        return iter(self.passes)

    def __str__(self) -> str:
        return "\n".join(map(str, self.passes))


def run(module: Module, *passes: str | Pass) -> Report:
    """Apply passes in place. If anything goes wrong, the module is as it was before.

    A string is a pass's name, with options as on the command line: `name:option=value,...`.
    """
    return run_atomically(module, list(map(resolve, passes)))


def run_atomically(
    module: Module, passes: Iterable[Pass], verify: Callable[[], None] | None = None
) -> Report:
    """Apply the passes and then `verify`, which may raise to undo them."""
    with module.transaction():
        report = Report(_apply_each(module, passes, is_target=verify is not None))
        if verify:
            verify()
    return report


def _is_built_in(one: Pass) -> bool:
    return _guards.is_ours(type(one).__module__)


def _apply_each(module: Module, passes: Iterable[Pass], is_target: bool) -> tuple[PassReport, ...]:
    handle, reports, is_admitted = module._handle, [], False
    revision = handle.revision()
    for one in passes:
        if _is_idle(one, module):
            reports.append(_without_notes(one.name, False))
            continue
        if not _is_built_in(one):
            is_admitted = False
        elif not (is_admitted or one._takes_any_module):
            _guards.admit(module, is_target=is_target, only_repairs=one._only_repairs)
            is_admitted = not one._only_repairs
        notes = _apply(module, one)
        before, revision = revision, handle.revision()
        changed = revision != before
        reports.append(
            PassReport(one.name, changed, notes) if notes else _without_notes(one.name, changed)
        )
    return tuple(reports)


def _apply(module: Module, one: Pass) -> tuple[Diagnostic, ...]:
    try:
        return _notes_of(one, one.apply(module))
    except Exception as error:
        if _is_built_in(one):
            _guards.raise_if_stray(error, f"the pass {one.name}")
        raise


def _is_idle(one: Pass, module: Module) -> bool:
    return one._trigger is not None and not one._trigger.fires(module._handle)


# Making a frozen dataclass takes longer than most passes do.
_without_notes = lru_cache(maxsize=512)(PassReport)


def _notes_of(one: Pass, given: object) -> tuple[Diagnostic, ...]:
    if given is None:
        return ()
    notes = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
    for note in notes:
        if not isinstance(note, Diagnostic):
            message = f"the pass {one.name} gave a {type(note).__name__}, which is not a note"
            hint = "edit the module in place, and return nothing or notes from `view.diagnostic`"
            raise _usage_error(message, hint)
    # A note's neighbours are out of date once its pass is done, and would swell every report.
    return tuple([replace(note, excerpt=None) if note.excerpt else note for note in notes])
