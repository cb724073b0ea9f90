"""Finds the WebGPU settings that matched nothing in a whole run, or that contradict each other."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from difflib import get_close_matches

from spvkit.errors import Diagnostic
from spvkit.webgpu._options import Options
from spvkit.webgpu._settables import TABLES, Settable, conflicts

_NUMBERED = re.compile(r"\d|push-constants|host-values")
_LISTED_KEYS = 12
_REMEMBERED_INPUTS = 1000

_Available = dict[str, dict[str, bool]]
"""By table and key, whether a setting can take effect. It cannot if the shader states another."""


class SettingUsage:
    """The keys that the inputs of a run have, in all and under each pattern."""

    def __init__(self, options: Options, folder: str) -> None:
        self._options, self._folder = options, folder
        self._available: dict[str | None, _Available] = {None: {}}
        self._inputs: list[str] = []
        self._conflicts: dict[tuple[str, str, str], Diagnostic] = {}

    def record(
        self, name: str, patterns: Iterable[str], options: Options, settables: Sequence[Settable]
    ) -> None:
        """Note an input, with the patterns that it matches and the options that they give it."""
        if len(self._inputs) < _REMEMBERED_INPUTS:
            self._inputs.append(name)
        scopes = [self._available.setdefault(pattern, {}) for pattern in (None, *patterns)]
        for table, keys, stated in settables:
            given = getattr(options, table)
            for available in (scope.setdefault(table, {}) for scope in scopes):
                for key in keys:
                    available[key] = available.get(key) or stated in (None, given.get(key))
        for pair, warning in conflicts(options, settables, name).items():
            self._conflicts.setdefault(pair, warning)

    def warnings(self) -> Iterator[Diagnostic]:
        yield from self._conflicts.values()
        yield from _unmatched_keys(self._options, self._available[None], "any input")
        for pattern, settings in self._options.files.items():
            shown = pattern.removeprefix(os.path.join(glob.escape(self._folder), ""))
            if pattern in self._available:
                where = f"the inputs that match '{shown}'"
                yield from _unmatched_keys(Options(**settings), self._available[pattern], where)
            else:
                yield _warning(f"the pattern '{shown}' matches no input", self._inputs_near(shown))

    def _inputs_near(self, pattern: str) -> str | None:
        inputs = [os.path.normpath(os.path.join(self._folder, name)) for name in self._inputs]
        if not os.path.isabs(pattern):
            inputs = [path.removeprefix(os.path.join(self._folder, "")) for path in inputs]
        folders = [os.path.join(os.path.dirname(path), "*") for path in inputs]
        if near := get_close_matches(pattern, sorted({*inputs, *folders})):
            return f"the nearest are {_listed(near)}"
        return f"the inputs are {_listed(sorted(inputs))}" if inputs else None


def _unmatched_keys(options: Options, available: _Available, where: str) -> Iterator[Diagnostic]:
    for table, (setting, noun) in TABLES.items():
        known = available.get(table, {})
        keys = [key for key in known if known[key]]
        for key in getattr(options, table):
            if not known.get(key):
                hint = (
                    "the shader states its own, which stays" if key in known else _near(key, keys)
                )
                yield _warning(f"the {setting} '{key}' matches no {noun} in {where}", hint)


def _near(key: str, keys: Collection[str]) -> str:
    if not keys:
        return "none was found"
    if near := get_close_matches(key, keys):
        return f"the nearest are {_listed(near)}"
    listed = _listed(sorted(keys, key=lambda one: (not _NUMBERED.match(one), len(one), one)))
    if not _NUMBERED.match(key) and all(map(_NUMBERED.match, keys)):
        return f"none has a name, as when names are stripped; use one of {listed}"
    return f"none is near; there are {listed}"


def _listed(names: Sequence[str]) -> str:
    listed = ", ".join(f"'{name}'" for name in names[:_LISTED_KEYS])
    return f"{listed} and more" if len(names) > _LISTED_KEYS else listed


def _warning(message: str, hint: str | None) -> Diagnostic:
    return Diagnostic(code="unmatched-setting", message=message, hint=hint)
