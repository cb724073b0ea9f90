"""Finds the WebGPU settings that matched nothing in a whole run."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from math import prod

from spvkit.errors import Diagnostic
from spvkit.ir import Instruction, Module
from spvkit.passes._handles.storage import _NAMES as FORMAT_NAMES
from spvkit.passes._handles.uses import arrays_of, leaf_of, textures
from spvkit.passes._host import place_of, setting_for
from spvkit.passes._specialization.values import by_spec_id
from spvkit.webgpu import HostReport, Options
from spvkit.webgpu._options import BINDINGS

# For each table: what one of its settings is called, and what that applies to.
_TABLES = {
    "constants": ("constant", "specialization constant"),
    "bindings": ("binding", "resource"),
    "image_formats": ("image format", "storage image without a format"),
    "array_lengths": ("array length", "unsized descriptor array"),
}
# After a table's name, lists the keys for which the shader states a value other than the user's.
_CONFLICTS = ":conflicts"
_NUMBERED = re.compile(r"\d|push-constants|host-values")
_LISTED_KEYS = 12
_REMEMBERED_INPUTS = 1000


def setting_keys(module: Module, options: Options) -> dict[str, list[str]]:
    """Return the keys that an input offers, for each table that is set."""
    keys: dict[str, list[str]] = {table: [] for table in _TABLES if getattr(options, table)}
    for table in list(keys):
        # Nothing has checked the module yet, and its translation will report what is wrong.
        with suppress(Exception):
            for where, names in _FINDERS[table](module, options):
                keys.setdefault(where, []).extend(filter(None, names))
    return keys


def add_host_keys(keys: dict[str, list[str]], host: HostReport) -> None:
    """Add the keys of what translation made, and of what an earlier one in place removed."""
    found: dict[str, list[str | None]] = {table: [] for table in _TABLES}
    for constant in host.constants:
        found["constants"] += str(constant.spec_id), constant.name
    for resource in host.resources:
        found["bindings"] += resource.key, resource.name
        names = [resource.old and "{}.{}".format(*resource.old), resource.name]
        if resource.element is not None:
            # An element is named for its array, with its indices after that.
            names[1] = re.sub(r"_\d+(_sampler)?$", "", resource.name or "")
            found["array_lengths"] += names
        if resource.kind == "storage_texture":
            found["image_formats"] += names
    for table in found.keys() & keys.keys():
        keys[table] = sorted({*keys[table], *filter(None, found[table])})


_Found = Iterator[tuple[str, Iterable[str | None]]]


def _constants(module: Module, _options: Options) -> _Found:
    for spec_id, sharers in by_spec_id(module).items():
        yield "constants", [str(spec_id), *(constant.name for constant in sharers)]


def _bindings(module: Module, options: Options) -> _Found:
    if module.variables("PushConstant"):
        yield "bindings", ["push-constants"]
    for variable in _resources(module):
        place, name = _keys_of(variable)
        places = [place]
        if arrays := arrays_of(variable):
            # Only its elements get bindings.
            chosen = setting_for(variable, options.array_lengths) or 1
            count = min(prod(array.length or chosen for array in arrays), BINDINGS)
            places, name = [f"{place}[{index}]" for index in range(count)], None
        if leaf_of(variable).kind == "SampledImage":
            places += [f"{place}:sampler" for place in places]
        yield "bindings", [*places, name]


def _image_formats(module: Module, options: Options) -> _Found:
    for variable, image in textures(module, lambda image: image.is_storage):
        stated = FORMAT_NAMES.get(image.format, image.format)
        agrees = stated in ("Unknown", setting_for(variable, options.image_formats))
        yield "image_formats" + ("" if agrees else _CONFLICTS), _keys_of(variable)


def _array_lengths(module: Module, options: Options) -> _Found:
    for variable in _resources(module):
        if arrays := arrays_of(variable):
            agrees = arrays[0].length in (None, setting_for(variable, options.array_lengths))
            yield "array_lengths" + ("" if agrees else _CONFLICTS), _keys_of(variable)


_FINDERS: dict[str, Callable[[Module, Options], _Found]] = {
    "constants": _constants,
    "bindings": _bindings,
    "image_formats": _image_formats,
    "array_lengths": _array_lengths,
}


def _resources(module: Module) -> Iterator[Instruction]:
    return filter(place_of, module.variables("UniformConstant", "Uniform", "StorageBuffer"))


def _keys_of(variable: Instruction) -> tuple[str | None, str | None]:
    place = place_of(variable)
    return place and "{}.{}".format(*place), variable.name


class Matches:
    """What the inputs of a run offered: to all settings, and to those under each pattern."""

    def __init__(self, options: Options, folder: str) -> None:
        self._options, self._folder = options, folder
        self._offered: dict[str | None, dict[str, set[str]]] = {None: {}}
        self._inputs: list[str] = []

    def record(self, name: str, patterns: Iterable[str], keys: Mapping[str, Sequence[str]]) -> None:
        if len(self._inputs) < _REMEMBERED_INPUTS:
            self._inputs.append(name)
        for pattern in (None, *patterns):
            offered = self._offered.setdefault(pattern, {})
            for table, names in keys.items():
                conflicts = keys.get(table + _CONFLICTS, ())
                offered.setdefault(table, set()).update(set(names).difference(conflicts))

    def unmatched(self) -> Iterator[Diagnostic]:
        yield from _unmatched_keys(self._options, self._offered[None], "any input")
        for pattern, settings in self._options.files.items():
            shown = pattern.removeprefix(os.path.join(glob.escape(self._folder), ""))
            if pattern in self._offered:
                where = f"the inputs that match '{shown}'"
                yield from _unmatched_keys(Options(**settings), self._offered[pattern], where)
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


def _unmatched_keys(
    options: Options, offered: Mapping[str, set[str]], where: str
) -> Iterator[Diagnostic]:
    for table, (setting, subject) in _TABLES.items():
        keys = offered.get(table, set())
        for key in getattr(options, table):
            if key not in keys:
                is_stated = key in offered.get(table + _CONFLICTS, ())
                hint = "the shader states its own, which stays" if is_stated else _near(key, keys)
                yield _warning(f"the {setting} '{key}' matches no {subject} in {where}", hint)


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
