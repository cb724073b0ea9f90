"""Translates one file. Nothing that a file holds can make this raise."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Final

from spvkit import _files, _native
from spvkit._running import run
from spvkit.batch._discovery import Job
from spvkit.batch._results import Result
from spvkit.errors import Diagnostic, Error
from spvkit.ir import Module
from spvkit.passes import Pass
from spvkit.targets._legalize import default_version, legalize


@dataclass(frozen=True)
class Settings:
    target: str
    emit: str
    validate: bool
    version: int | None
    """The minor SPIR-V version for assembly."""
    passes: tuple[Pass, ...]
    """Those that run before the target's."""


def translate_all(jobs: list[Job], settings: Settings) -> list[Result]:
    return [translate_one(job, settings) for job in jobs]


def translate_one(job: Job, settings: Settings) -> Result:
    try:
        with _files.blaming(job.input):
            return _translate(job, settings)
    except Error as error:
        return Result(job.input, None, "failed", diagnostics=error.diagnostics)
    except Exception as error:
        return failure(job, "internal", f"translating it raised {error!r}")


def failure(job: Job, code: str, message: str) -> Result:
    diagnostic = Diagnostic(code=code, message=message, file=job.input)
    return Result(job.input, None, "failed", diagnostics=(diagnostic,))


def load_input(job: Job, settings: Settings) -> Module:
    data = _files.read(job.input) if job.data is None else job.data
    return Module(_native.load(data, settings.version, default_version(settings.target)))


def _translate(job: Job, settings: Settings) -> Result:
    module = load_input(job, settings)
    first = run(module, *settings.passes)
    report = legalize(module, settings.target, validate=settings.validate, options=job.options)
    _files.write(job.output, module._encode(settings.emit))
    status: Final = "changed" if first.changed or report.changed else "unchanged"
    return Result(job.input, job.output, status, first.passes + report.passes, host=report.host)
