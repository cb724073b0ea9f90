"""Gives each input its WebGPU options, with bindings on which the files of a pipeline agree."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress

from spvkit import _files
from spvkit._processes.worker import Lost, Worker, can_fork
from spvkit.batch._discovery import identity
from spvkit.batch._own_passes import run_new
from spvkit.batch._pool import cause_of
from spvkit.batch._subjects import Subject, find_subjects, settle
from spvkit.batch._tasks import Settings
from spvkit.batch._unmatched import Matches
from spvkit.batch._worker import load_input
from spvkit.errors import Diagnostic, Error, _usage_error
from spvkit.ir import Module
from spvkit.webgpu import Options
from spvkit.webgpu._patterns import Patterns, with_slashes
from spvkit.webgpu._target import link


class FileOptions:
    def __init__(
        self, options: Options, settings: Settings, pickled: bytes | None, timeout: float | None
    ) -> None:
        """Link the pipelines: in a worker, if the settings are `pickled`."""
        self._options, self._timeout = options, timeout
        self._patterns = Patterns(options.files)
        self._matches = Matches(options, self._patterns.folder)
        self._by_patterns: dict[tuple[str, ...], Options] = {}
        self._linked: dict[object, Options] = {}
        groups = _connected(options.pipelines)
        if pickled is None:
            for paths in groups:
                self._linked.update(_link(settings, self._stages(paths)))
        elif groups:
            with closing(Worker(pickled, fork=can_fork())) as worker:
                for paths in groups:
                    self._linked.update(self._link_survivors(worker, paths))

    def for_input(self, name: str, is_file: bool) -> Options:
        if self._linked and is_file:
            path = os.path.join(self._patterns.folder, name)
            return self._linked.get(identity(path)) or self._unlinked(name)
        return self._unlinked(name)

    def record(self, name: str, subjects: Sequence[Subject]) -> None:
        """Note a finished input, with what settings can refer to in it."""
        patterns = self._patterns.matching(name)
        self._matches.record(name, patterns, self._for_patterns(patterns), subjects)

    def warnings(self) -> list[Diagnostic]:
        """Return one for each of the user's settings that had no effect on the recorded inputs."""
        return list(self._matches.warnings())

    def _unlinked(self, name: str) -> Options:
        return self._for_patterns(self._patterns.matching(name))

    def _for_patterns(self, patterns: tuple[str, ...]) -> Options:
        if patterns not in self._by_patterns:
            self._by_patterns[patterns] = self._options._for_patterns(patterns)
        return self._by_patterns[patterns]

    def _stages(self, paths: Iterable[str]) -> list[tuple[str, Options]]:
        return [(path, self._unlinked(path)) for path in paths]

    def _link_survivors(self, worker: Worker, paths: Sequence[str]) -> dict[object, Options]:
        """A file that kills its worker has no say, and its own job reports that."""
        limit = self._timeout and self._timeout * len(paths)
        with suppress(Lost):
            return worker.call(limit, _link, self._stages(paths))
        survivors = []
        for path in paths:
            with suppress(Lost):
                worker.call(self._timeout, _link, self._stages([path]))
                survivors.append(path)
        with _files.blaming(", ".join(survivors)):
            try:
                return worker.call(limit, _link, self._stages(survivors))
            except Lost as lost:
                raise Error(cause_of(lost)) from None


def _link(settings: Settings, stages: Iterable[tuple[str, Options]]) -> dict[object, Options]:
    ready = {path: one for path, options in stages if (one := _prepared(path, settings, options))}
    with _files.blaming(", ".join(ready)):
        return dict(zip(map(identity, ready), link(list(ready.values())), strict=True))


def _connected(pipelines: Iterable[Iterable[_files.StrPath]]) -> list[list[str]]:
    """Join the pipelines that share a file, since it has only one output."""
    groups: dict[object, dict[object, str]] = {}
    for pipeline in pipelines:
        files = {identity(path): path for path in map(_existing, map(os.fsdecode, pipeline))}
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


def _existing(path: str) -> str:
    for spelling in (path, with_slashes(path)):
        if os.path.isfile(spelling):
            return spelling
    raise _usage_error(f"the pipeline's file {path} does not exist")


def _prepared(path: str, settings: Settings, options: Options) -> tuple[Module, Options] | None:
    """A file that fails here has no say, and its own job reports why."""
    try:
        module = load_input(settings, _files.read(path))
        options = settle(module, options, find_subjects(module, options))
        run_new(module, settings.passes, record=False)
    except Error:
        return None
    return module, options
