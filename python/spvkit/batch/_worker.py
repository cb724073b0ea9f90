"""Translates inputs, in a worker. Nothing that an input holds can make this raise."""

from __future__ import annotations

import pickle
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

import spvkit
from spvkit import _files, _native
from spvkit._running import PassReport, run
from spvkit.batch import _journal
from spvkit.batch._child import uninterrupted
from spvkit.batch._results import Result
from spvkit.errors import Diagnostic, Error, FileError, RefusalError
from spvkit.ir import Module
from spvkit.passes import Pass
from spvkit.targets._legalize import default_version, legalize

if TYPE_CHECKING:
    from spvkit._verifying import Verification
    from spvkit.webgpu import HostReport, Options

Status: TypeAlias = Literal["unchanged", "changed", "failed"]

_MAGIC_NUMBERS = (b"\x03\x02\x23\x07", b"\x07\x23\x02\x03")


@dataclass(frozen=True)
class Settings:
    """All that decides an output, besides the input and its WebGPU options."""

    target: str
    emit: str | None
    """`None` keeps each input's own form."""
    validate: bool
    version: int | None
    """The minor SPIR-V version for assembly."""
    passes: tuple[Pass, ...]
    """Those that run before the target's."""
    verify: bool = False


class Task(NamedTuple):
    data: bytes
    options: Options | None
    recipe: bytes
    """Equal for tasks that have equal outcomes."""
    output: str | None
    overwrites: bool


class Outcome(NamedTuple):
    """What any input with the same recipe comes to. It names no file."""

    status: Status
    details: bytes
    """The rest of a `Result`, pickled, since the parent often has no need to look."""
    digest: bytes = b""
    data: bytes | None = None
    """The output, until it has been written."""

    def result(self, path: str, output: str | None, resumed: bool = False) -> Result:
        passes, diagnostics, host, verification = pickle.loads(self.details)
        reports = tuple([PassReport(*fields) for fields in passes])
        blamed = tuple([replace(one, file=one.file or path) for one in diagnostics])
        return Result(
            path, output, self.status, reports, blamed, host, self.data, resumed, verification
        )


def failure(*diagnostics: Diagnostic) -> Outcome:
    return Outcome("failed", _details((), diagnostics, None))


def _details(
    passes: Iterable[PassReport],
    diagnostics: Sequence[Diagnostic],
    host: HostReport | None,
    verification: Verification | None = None,
) -> bytes:
    reports = [(one.name, one.changed, one.notes) for one in passes]
    return pickle.dumps((reports, diagnostics, host, verification))


def translate_all(settings: Settings, tasks: Sequence[Task]) -> list[Outcome]:
    return [_translate_safely(settings, task) for task in tasks]


def translate_and_write(
    settings: Settings, tasks: Sequence[Task], journal: str | None
) -> list[Outcome]:
    """An output that cannot be written comes back, for the parent to try and to report."""
    outcomes = translate_all(settings, tasks)
    with uninterrupted():
        _journal.append(journal, map(record, tasks, outcomes))
        for index, task in enumerate(tasks):
            try:
                outcomes[index] = written(task, outcomes[index])
            except FileError:
                continue
    return outcomes


def record(task: Task, outcome: Outcome) -> bytes:
    if task.output is None or outcome.status == "failed":
        return b""
    is_changed = outcome.status == "changed"
    return _journal.line(task.output, task.recipe, outcome.digest, is_changed, outcome.details)


def written(task: Task, outcome: Outcome) -> Outcome:
    if task.output is None or outcome.data is None:
        return outcome
    if not (task.overwrites and outcome.data == task.data):
        _files.write(task.output, outcome.data)
    return Outcome(outcome.status, outcome.details, outcome.digest)


def load_input(settings: Settings, data: bytes) -> Module:
    return Module(_native.load(data, settings.version, default_version(settings.target)))


def _translate_safely(settings: Settings, task: Task) -> Outcome:
    try:
        return _translate(settings, task)
    except Error as error:
        return failure(*error.diagnostics or [Diagnostic(code="error", message=repr(error))])
    except MemoryError:
        return failure(Diagnostic(code="out-of-memory", message="translating it used all memory"))
    except Exception as error:
        return failure(Diagnostic(code="internal", message=f"translating it raised {error!r}"))


def _translate(settings: Settings, task: Task) -> Outcome:
    module = load_input(settings, task.data)
    original = module.copy() if settings.verify else None
    first = run(module, *settings.passes).passes if settings.passes else ()
    report = legalize(module, settings.target, validate=settings.validate, options=task.options)
    passes = first + report.passes
    verification = None
    if original is not None:
        verification = spvkit.verify(original, module, host=report.host)
        if verification.status == "different":
            return _miscompiled(passes, verification)
    is_changed = any(one.changed for one in passes)
    if settings.emit is None and not is_changed:
        data = task.data
    else:
        data = module._encode(settings.emit or _own_form(task.data))
    details = _details(passes, (), report.host, verification)
    return Outcome("changed" if is_changed else "unchanged", details, _journal.digest(data), data)


def _miscompiled(passes: Sequence[PassReport], verification: Verification) -> Outcome:
    message = f"the output does not compute what the input does: {verification.message}"
    hint = "unless a pass of your own or --approximate is the cause, this is a bug in spvkit"
    reason = Diagnostic(code="different", message=message, hint=hint)
    return Outcome("failed", _details(passes, [reason], None, verification))


def _own_form(data: bytes) -> str:
    if data.startswith(_MAGIC_NUMBERS):
        return "spv"
    with suppress(Error, UnicodeDecodeError):
        _native.assemble(data.decode("utf-8-sig"), None)
        return "spvasm"
    message = "only a binary or UTF-8 assembly can be rewritten in place"
    raise RefusalError(Diagnostic(code="in-place-form", message=message, hint="give -o"))
