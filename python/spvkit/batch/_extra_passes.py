"""Runs the passes that come before the target's, but none that a file has already had.

Built-in passes change nothing on a second run. A user's may, so a file that is rewritten in place
records each one that changed it.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import Field, fields, is_dataclass

from spvkit._guards import is_ours
from spvkit.batch._fingerprints import fingerprint_by_name
from spvkit.errors import Diagnostic
from spvkit.ir import Module
from spvkit.passes import Pass
from spvkit.passes._manager import PassReport, run
from spvkit.passes._registry import built_in
from spvkit.rewrite import add_record, read_records

ALREADY_APPLIED = "already-applied"


def run_new(module: Module, passes: Sequence[Pass], *, record: bool) -> tuple[PassReport, ...]:
    if not passes:
        return ()
    had = read_records(module, "pass")
    # A name alone, which is all that a journal of format 1 knows, stands for any options.
    is_new = [is_ours(type(one).__module__) or not _is_among(one, had) for one in passes]
    new = [one for one, wanted in zip(passes, is_new, strict=True) if wanted]
    reports = run(module, *new).passes
    for one, report in zip(new, reports, strict=True):
        if record and report.changed and not is_ours(type(one).__module__):
            add_record(module, "pass", _identity(one))
    ran = iter(reports)
    pairs = zip(passes, is_new, strict=True)
    return tuple([next(ran) if wanted else _skipped(one) for one, wanted in pairs])


def record_earlier(module: Module, reports: Iterable[PassReport]) -> None:
    """Record the passes of a run that left no records of its own."""
    for report in reports:
        is_idempotent = report.name in (*built_in(), "assign-bindings") and report.name != "flip-y"
        if report.changed and not is_idempotent:
            add_record(module, "pass", report.name)


def _is_among(one: Pass, had: Sequence[object]) -> bool:
    return bool(had) and (one.name in had or _identity(one) in had)


def _identity(one: Pass) -> str:
    """Return its name, and a digest of its options. An edit to its code leaves it the same pass."""
    declared: tuple[Field[object], ...] = fields(one) if is_dataclass(one) else ()
    options = [(field.name, getattr(one, field.name)) for field in declared if field.compare]
    found = fingerprint_by_name(options) if options else None
    return f"{one.name}:{found.hex()}" if found else one.name


def _skipped(one: Pass) -> PassReport:
    message = f"the pass {one.name} was not run, since an earlier run applied it in place"
    note = Diagnostic(code=ALREADY_APPLIED, message=message, hint="translate the original")
    return PassReport(one.name, False, (note,))
