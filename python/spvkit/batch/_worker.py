"""Translates inputs, in a worker. Nothing that an input holds can make this raise."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import spvkit
from spvkit import _native
from spvkit._running import PassReport, run
from spvkit.batch import _journal
from spvkit.batch._journal import DIGEST_SIZE
from spvkit.batch._outputs import write_each
from spvkit.batch._tasks import Outcome, Settings, Status, Task, details, failure
from spvkit.errors import Diagnostic, Error, RefusalError
from spvkit.ir import Module
from spvkit.targets._legalize import default_version, legalize

if TYPE_CHECKING:
    from spvkit._verifying import Verification

_MAGIC_NUMBERS = (b"\x03\x02\x23\x07", b"\x07\x23\x02\x03")


def translate_all(settings: Settings, tasks: Sequence[Task]) -> list[Outcome]:
    return [_translate_safely(settings, task) for task in tasks]


def translate_and_write(
    settings: Settings, tasks: Sequence[Task], journal: str | None
) -> list[Outcome]:
    return write_each(tasks, translate_all(settings, tasks), journal)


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
    digest = task.recipe[-DIGEST_SIZE:] if data == task.data else _journal.digest(data)
    status: Status = "changed" if is_changed else "unchanged"
    return Outcome(status, details(passes, (), report.host, verification), digest, data)


def _miscompiled(passes: Sequence[PassReport], verification: Verification) -> Outcome:
    message = f"the output does not compute what the input does: {verification.message}"
    hint = "unless a pass of your own or --approximate is the cause, this is a bug in spvkit"
    reason = Diagnostic(code="different", message=message, hint=hint)
    return Outcome("failed", details(passes, [reason], None, verification))


def _own_form(data: bytes) -> str:
    if data.startswith(_MAGIC_NUMBERS):
        return "spv"
    with suppress(Error, UnicodeDecodeError):
        _native.assemble(data.decode("utf-8-sig"), None)
        return "spvasm"
    message = "only a binary or UTF-8 assembly can be rewritten in place"
    raise RefusalError(Diagnostic(code="in-place-form", message=message, hint="give -o"))
