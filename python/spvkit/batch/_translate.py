"""The batch call."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from spvkit._checking import find_validator
from spvkit._files import StrPath, read_standard_input
from spvkit._reading import environment_version
from spvkit.batch._discovery import STANDARD_INPUT, find_jobs
from spvkit.batch._results import Result
from spvkit.batch._worker import Settings, translate_one
from spvkit.errors import _unknown_name, _usage_error
from spvkit.ir._module import FORMS
from spvkit.passes import Pass
from spvkit.passes._registry import resolve
from spvkit.targets._legalize import require_target

if TYPE_CHECKING:
    from spvkit.webgpu import Options


def translate(
    inputs: StrPath | Iterable[StrPath],
    output_dir: StrPath,
    target: str = "vulkan",
    jobs: int | None = None,
    *,
    emit: str = "spv",
    validate: bool = False,
    env: str | None = None,
    passes: Iterable[str | Pass] = (),
    options: Options | None = None,
) -> list[Result]:
    """Legalize files and folders for a target, and return one result for each file.

    A folder's tree is mirrored under `output_dir`. An input that fails gets a `failed` result and
    no output, and the others go on. `jobs` is the number of processes, by default one a core.
    `emit` is `spv`, `spvasm` or `wgsl`, and `env` sets the SPIR-V version of assembly inputs.
    `passes` run on each module before the target's own, and `options` are for `webgpu`.
    """
    return list(
        start(
            inputs,
            output_dir,
            target,
            jobs,
            emit=emit,
            validate=validate,
            env=env,
            passes=passes,
            options=options,
        )
    )


def start(
    inputs: StrPath | Iterable[StrPath],
    output_dir: StrPath,
    target: str,
    jobs: int | None,
    *,
    emit: str,
    validate: bool,
    env: str | None,
    passes: Iterable[str | Pass],
    options: Options | None,
    report: str | None = None,
) -> Iterator[Result]:
    """Refuse a wrong call at once, and translate as the results are taken.

    `report` is a file that the caller is going to write, which must be no input or output.
    """
    require_target(target, options)
    if emit not in FORMS:
        raise _unknown_name("output form", emit, FORMS)
    if emit == "wgsl" and target != "webgpu":
        raise _usage_error("WGSL needs the target webgpu")
    if jobs is not None and jobs < 1:
        raise _usage_error(f"jobs must be at least 1, not {jobs}")
    if not os.fspath(output_dir):
        raise _usage_error("the output folder's name is empty", "for the current folder, give .")
    if os.path.exists(output_dir) and not os.path.isdir(output_dir):
        raise _usage_error(f"the output {os.fspath(output_dir)} is not a folder")
    if validate:
        find_validator()
    version = None if env is None else environment_version(env)
    chosen = [passes] if isinstance(passes, str | Pass) else passes
    settings = Settings(target, emit, validate, version, tuple(map(resolve, chosen)))

    paths = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    work = [
        job._replace(data=read_standard_input()) if job.input == STANDARD_INPUT else job
        for job in find_jobs(map(os.fsdecode, paths), os.fspath(output_dir), f".{emit}", report)
    ]
    if emit == "wgsl":
        from spvkit.webgpu import Options

        options = replace(options or Options(), wgsl_only=True)
    if options is not None:
        from spvkit.batch._pipelines import with_options

        work = with_options(work, settings, options)
    workers = min(jobs or _core_count(), len(work))
    if workers <= 1:
        return (translate_one(job, settings) for job in work)
    # Importing multiprocessing takes as long as importing the rest of spvkit.
    from spvkit.batch._pool import require_picklable, run_in_processes

    require_picklable(settings)
    return run_in_processes(work, settings, workers)


def _core_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    # Windows cannot wait on more processes than this.
    return min(os.cpu_count() or 1, 61)
