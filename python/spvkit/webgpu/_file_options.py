"""Gives each input of a batch its options: those of its patterns, and of its pipeline."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence

from spvkit._files import StrPath, identity
from spvkit.errors import Diagnostic, _usage_error
from spvkit.webgpu._options import Options
from spvkit.webgpu._patterns import Patterns, with_slashes
from spvkit.webgpu._settables import Settable
from spvkit.webgpu._setting_warnings import SettingUsage


class FileOptions:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._patterns = Patterns(options.files)
        self._usage = SettingUsage(options, self._patterns.folder)
        self._by_patterns: dict[tuple[str, ...], Options] = {}
        self.linked: dict[object, Options] = {}
        """By a file's `identity`, the options that linking its pipeline gave it."""

    def pipelines(self) -> list[list[tuple[str, Options]]]:
        """Return each set of files that must be linked together, with their options."""
        groups = _connected(self._options.pipelines)
        return [[(path, self._unlinked(path)) for path in paths] for paths in groups]

    def for_input(self, name: str, is_file: bool) -> Options:
        if self.linked and is_file:
            path = os.path.join(self._patterns.folder, name)
            return self.linked.get(identity(path)) or self._unlinked(name)
        return self._unlinked(name)

    def record(self, name: str, settables: Sequence[Settable]) -> None:
        """Note a finished input, with what settings can refer to in it."""
        patterns = self._patterns.matching(name)
        self._usage.record(name, patterns, self._for_patterns(patterns), settables)

    def warnings(self) -> Iterator[Diagnostic]:
        """Yield one for each of the user's settings that had no effect on the recorded inputs."""
        return self._usage.warnings()

    def _unlinked(self, name: str) -> Options:
        return self._for_patterns(self._patterns.matching(name))

    def _for_patterns(self, patterns: tuple[str, ...]) -> Options:
        if patterns not in self._by_patterns:
            self._by_patterns[patterns] = self._options._for_patterns(patterns)
        return self._by_patterns[patterns]


def _connected(pipelines: Iterable[Iterable[StrPath]]) -> list[list[str]]:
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
