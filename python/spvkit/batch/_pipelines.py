"""Gives each job its WebGPU options, with bindings on which the files of a pipeline agree."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence

from spvkit import _files
from spvkit._running import run
from spvkit.batch._discovery import Job, identity
from spvkit.batch._worker import Settings, load_input
from spvkit.errors import Error, _usage_error
from spvkit.ir import Module
from spvkit.webgpu import Options
from spvkit.webgpu._legalizing import link


def with_options(jobs: Sequence[Job], settings: Settings, options: Options) -> list[Job]:
    linked: dict[object, Options] = {}
    for paths in _connected(options.pipelines):
        stages = {path: module for path in paths if (module := _prepared(path, settings))}
        with _files.blaming(", ".join(stages)):
            results = link([(module, options._for_file(path)) for path, module in stages.items()])
        linked.update(zip(map(identity, stages), results, strict=True))
    return [
        job._replace(options=linked.get(identity(job.input)) or options._for_file(job.input))
        for job in jobs
    ]


def _connected(pipelines: Iterable[Iterable[_files.StrPath]]) -> list[list[str]]:
    """Join the pipelines that share a file, since it has only one output."""
    groups: dict[object, dict[object, str]] = {}
    for pipeline in pipelines:
        files = {identity(path): path for path in map(os.fsdecode, pipeline)}
        for path in files.values():
            if not os.path.isfile(path):
                raise _usage_error(f"the pipeline's file {path} does not exist")
        parts = [files, *(groups[key] for key in files if key in groups)]
        largest = max(parts, key=len)
        for part in parts:
            if part is not largest:
                largest.update(part)
                groups.update(dict.fromkeys(part, largest))
        groups.update(dict.fromkeys(files, largest))
    return [
        list(group.values()) for group in {id(group): group for group in groups.values()}.values()
    ]


def _prepared(path: str, settings: Settings) -> Module | None:
    """A file that fails here has no say, and its own job reports why."""
    try:
        module = load_input(Job(path, ""), settings)
        run(module, *settings.passes)
    except Error:
        return None
    return module
