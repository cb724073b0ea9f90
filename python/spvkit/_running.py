"""Runs passes, all or nothing, and reports what they did."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import repeat
from typing import TYPE_CHECKING

from spvkit import _guards, _native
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
    is_spelled = all(map(isinstance, passes, repeat(str)))
    program = _spelled_program(*passes) if is_spelled else Program(map(resolve, passes))
    with _native.Transaction(_guards.handle_of(module)):
        return program.apply(module)


@lru_cache(maxsize=64)
def _spelled_program(*spellings: str) -> Program:
    return Program(map(resolve, spellings))


class Program:
    """Passes in order, made ready for many modules, so that those with no work cost nothing."""

    def __init__(self, passes: Iterable[Pass], *, is_target: bool = False) -> None:
        self.passes = tuple(passes)
        self._is_target = is_target
        self._is_built_in = [_guards.is_ours(type(one).__module__) for one in self.passes]
        pairs = list(zip(self.passes, self._is_built_in, strict=True))
        # A user's subclass may look for more than its base does.
        self._schedule = _native.Schedule([one._when() if ours else None for one, ours in pairs])
        self._only_repairs = all(one._only_repairs or one._takes_any_module for one in self.passes)
        self._idle = Report(tuple([_without_notes(one.name, False) for one in self.passes]))
        self._last: tuple[object, Report] = None, self._idle

    def apply(self, module: Module) -> Report:
        """Call it in a transaction."""
        was_sound = None
        if self._is_target:
            was_sound = _guards.admit(module, is_target=True, only_repairs=self._only_repairs)
        index, revision = self._next_due(module, 0, was_sound)
        is_admitted, done = self._is_target, []
        while index < len(self.passes):
            one = self.passes[index]
            if not self._is_built_in[index]:
                is_admitted, was_sound = False, None
            elif not (is_admitted or one._takes_any_module):
                is_sound = _guards.admit(module, is_target=False, only_repairs=one._only_repairs)
                if not one._only_repairs:
                    is_admitted, was_sound = True, is_sound
            notes = self._apply(module, index)
            following, after = self._next_due(module, index + 1, was_sound)
            if notes or after != revision:
                done.append((index, after != revision, notes))
            index, revision = following, after
        return self._report(done)

    def _next_due(self, module: Module, start: int, was_sound: bool | None) -> tuple[int, int]:
        """Return the next pass that may have work, and the module's revision."""
        return self._schedule.next_due(module._handle, start, was_sound)

    def _apply(self, module: Module, index: int) -> tuple[Diagnostic, ...]:
        one = self.passes[index]
        try:
            given = one.apply(module)
            return () if given is None else _notes_of(one, given)
        except Exception as error:
            if self._is_built_in[index]:
                _guards.raise_if_stray(error, f"the pass {one.name}")
            raise

    def _report(self, done: list[tuple[int, bool, tuple[Diagnostic, ...]]]) -> Report:
        if not done:
            return self._idle
        # A program tends to do to one module what it did to the last.
        last_done, last_report = self._last
        if done == last_done:
            return last_report
        reports = list(self._idle.passes)
        for index, changed, notes in done:
            name = reports[index].name
            reports[index] = (
                PassReport(name, changed, notes) if notes else _without_notes(name, True)
            )
        report = Report(tuple(reports))
        if not any(notes for _, _, notes in done):
            self._last = done, report
        return report


# Making a frozen dataclass takes longer than most passes do.
_without_notes = lru_cache(maxsize=512)(PassReport)


def _notes_of(one: Pass, given: object) -> tuple[Diagnostic, ...]:
    notes = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
    for note in notes:
        if not isinstance(note, Diagnostic):
            message = f"the pass {one.name} gave a {type(note).__name__}, which is not a note"
            hint = "edit the module in place, and return nothing or notes from `view.diagnostic`"
            raise _usage_error(message, hint)
    # A note's neighbours are out of date once its pass is done, and would swell every report.
    return tuple([replace(note, excerpt=None) if note.excerpt else note for note in notes])
