"""The constants and resources of an input that WebGPU settings can refer to, and by which keys."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice, product
from typing import Any, NamedTuple

from spvkit.errors import Diagnostic, RefusalError
from spvkit.ir import Instruction, Module
from spvkit.rewrite import add_record, binding_of, read_records
from spvkit.rewrite._records import unreadable_record
from spvkit.webgpu import HostReport, Options, Resource, _stored_report
from spvkit.webgpu._options import BINDINGS
from spvkit.webgpu.passes.handles.storage import _NAMES as FORMAT_NAMES
from spvkit.webgpu.passes.handles.uses import arrays_of, leaf_of, textures
from spvkit.webgpu.passes.specialization.values import by_spec_id

# For each table: what one of its settings is called, and what that applies to.
TABLES = {
    "constants": ("constant", "specialization constant"),
    "bindings": ("binding", "resource"),
    "image_formats": ("image format", "storage image without a format"),
    "array_lengths": ("array length", "unsized descriptor array"),
}
# These become part of the shader's types. The stored report covers frozen constants.
_PERMANENT = ("image_formats", "array_lengths")
_RECORD_KIND = "setting"


class Subject(NamedTuple):
    table: str
    keys: list[str]
    """In the order in which the target tries them."""
    stated: str | int | None = None
    """The shader's own value, which no setting changes."""


def find_subjects(module: Module, options: Options) -> list[Subject]:
    """Return those of each table that is set."""
    subjects: list[Subject] = []
    for table, find in _FINDERS.items():
        # Nothing has checked the module yet, and its translation will report what is wrong.
        if getattr(options, table):
            with suppress(Exception):
                subjects.extend(find(module, options))
    return subjects


def bound_subjects(host: HostReport | None) -> list[Subject]:
    """Return the resources as the report has them, with those that translation made."""
    return [_subject("bindings", one.key, one.name) for one in (host.resources if host else ())]


def settle(module: Module, options: Options, subjects: Iterable[Subject]) -> Options:
    """Return options in which the target finds each subject's strongest key first.

    Refuse a value other than the one that an earlier run applied in place.
    """
    for table, keys, _ in subjects:
        given = getattr(options, table)
        if len(given.keys() & keys) > 1:
            weaker = keys[: keys.index(options._strongest(table, keys)[0])]
            kept: Any = {key: value for key, value in given.items() if key not in weaker}
            options = replace(options, **{table: kept})
    for table, keys, applied in _recorded(module):
        for key in options._strongest(table, keys)[:1]:
            if getattr(options, table)[key] != applied:
                message = f"the {TABLES[table][0]} of {key} was set to {applied} by an earlier run"
                hint = "translate the original"
                raise RefusalError(Diagnostic(code="wrong-setting", message=message, hint=hint))
    return options


def record(module: Module, options: Options, subjects: Iterable[Subject]) -> None:
    """Note in a module that is rewritten in place which formats and lengths it was given."""
    known = [(one.table, one.keys) for one in _recorded(module)]
    for table, keys, stated in subjects:
        if table in _PERMANENT and stated is None and (table, keys) not in known:
            for key in options._strongest(table, keys)[:1]:
                add_record(module, _RECORD_KIND, [table, keys, getattr(options, table)[key]])


def _recorded(module: Module) -> Iterator[Subject]:
    for value in read_records(module, _RECORD_KIND):
        match value:
            case [str(table), list(keys), str(applied) | int(applied)] if table in _PERMANENT:
                yield Subject(table, list(map(str, keys)), applied)
            case _:
                raise unreadable_record("is damaged")


def _set_earlier(module: Module, table: str) -> list[Subject]:
    """Settings still match these, and `settle` refuses another value."""
    return [Subject(table, one.keys) for one in _recorded(module) if one.table == table]


def _constants(module: Module, _options: Options) -> Iterator[Subject]:
    for spec_id, sharers in by_spec_id(module).items():
        yield _subject("constants", str(spec_id), *(constant.name for constant in sharers))
    if earlier := _stored_report.read(module):
        yield from (_subject("constants", str(one.spec_id), one.name) for one in earlier.constants)


def _bindings(module: Module, options: Options) -> Iterator[Subject]:
    moved = {one.new: one for one in _earlier_resources(module)}
    for variable in module.variables("PushConstant"):
        yield _subject("bindings", "push-constants", variable.name)
    for variable in _resources(module):
        name, key = _keys_of(variable, moved)
        parts = [(key, name)]
        if arrays := arrays_of(variable):
            # Only its elements get bindings.
            chosen = options._strongest("array_lengths", filter(None, (name, key)))
            unsized = min(options.array_lengths[chosen[0]], BINDINGS) if chosen else 1
            ranges = [range(min(array.length or unsized, BINDINGS)) for array in arrays]
            parts = [
                (f"{key}[{number}]", name and "_".join([name, *map(str, indices)]))
                for number, indices in enumerate(islice(product(*ranges), BINDINGS))
            ]
        if leaf_of(variable).kind == "SampledImage":
            parts += [(f"{key}:sampler", name and f"{name}_sampler") for key, name in parts]
        yield from (_subject("bindings", *keys) for keys in parts)


def _image_formats(module: Module, _options: Options) -> Iterator[Subject]:
    yield from _set_earlier(module, "image_formats")
    moved = {one.new: one for one in _earlier_resources(module)}
    for variable, image in textures(module, lambda image: image.is_storage):
        stated = None if image.format == "Unknown" else FORMAT_NAMES.get(image.format, image.format)
        yield _subject("image_formats", *_keys_of(variable, moved), stated=stated)


def _array_lengths(module: Module, _options: Options) -> Iterator[Subject]:
    recorded = _set_earlier(module, "array_lengths")
    yield from recorded
    for variable in _resources(module):
        if arrays := arrays_of(variable):
            yield _subject("array_lengths", *_keys_of(variable, {}), stated=arrays[0].length)
    # Of any other array that was split in place, only the elements are left to count.
    elements = [one for one in _earlier_resources(module) if one.element is not None]
    last = {one.old: one for one in sorted(elements, key=lambda one: one.element or 0)}
    for one in last.values():
        key = one.key.partition("[")[0]
        if not any(key in known.keys for known in recorded):
            name = one.name and re.sub(r"_\d+(_sampler)?$", "", one.name)
            yield _subject("array_lengths", name, key, stated=(one.element or 0) + 1)


_FINDERS: dict[str, Callable[[Module, Options], Iterator[Subject]]] = {
    "constants": _constants,
    "bindings": _bindings,
    "image_formats": _image_formats,
    "array_lengths": _array_lengths,
}


def _subject(table: str, *keys: str | None, stated: str | int | None = None) -> Subject:
    return Subject(table, list(dict.fromkeys(filter(None, keys))), stated)


def _resources(module: Module) -> Iterator[Instruction]:
    return filter(binding_of, module.variables("UniformConstant", "Uniform", "StorageBuffer"))


def _earlier_resources(module: Module) -> tuple[Resource, ...]:
    earlier = _stored_report.read(module)
    return earlier.resources if earlier else ()


def _keys_of(
    variable: Instruction, moved: dict[tuple[int, int], Resource]
) -> tuple[str | None, str | None]:
    """Return its name and its key, which stays when an earlier run has moved it."""
    if (place := binding_of(variable)) is None:
        return variable.name, None
    return variable.name, moved[place].key if place in moved else "{}.{}".format(*place)
