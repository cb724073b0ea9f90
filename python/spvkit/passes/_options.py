"""Reads and writes a pass's options as the command line spells them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import MISSING, Field, fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from spvkit.errors import UsageError, _unknown_name, _usage_error
from spvkit.rewrite import Pass

_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_LIST_SEPARATOR = "+"
# For each type: how a message asks for it, and how it is read.
_SCALARS: dict[object, tuple[list[str], Callable[[str], object]]] = {
    bool: (["true", "false"], lambda text: _BOOLEANS[text.lower()]),
    int: (["a whole number"], lambda text: int(text, 0)),
    float: (["a number"], float),
    str: (["text"], str),
}


def options(kind: type[Pass]) -> dict[str, Field[Any]]:
    """Return a pass's options by their spelling, without those that only Python can give."""
    declared: tuple[Field[Any], ...] = fields(kind) if is_dataclass(kind) else ()
    usable = (found for found in declared if found.init and found.metadata.get("spelled", True))
    return {found.name.replace("_", "-"): found for found in usable}


def configure(kind: type[Pass], settings: str) -> Pass:
    """Make a pass from `option=value,...`."""
    known, values = options(kind), {}
    for setting in filter(None, settings.split(",")):
        key, has_value, text = setting.partition("=")
        option = known.get(key.replace("_", "-"))
        if option is None:
            raise _unknown_name(f"{kind.name} option", key, known)
        annotation = get_type_hints(kind)[option.name]
        if not has_value and annotation is not bool:
            raise _usage_error(f"{key} needs a value, as in {kind.name}:{key}=...")
        values[option.name] = read_value(key, annotation, text) if has_value else True
    for key, option in known.items():
        if option.name not in values and option.default is option.default_factory is MISSING:
            raise _usage_error(f"{kind.name} needs its option {key}, as in {kind.name}:{key}=...")
    return kind(**values)


def spell(value: object) -> str:
    """Return an option's value as the command line takes it."""
    if isinstance(value, tuple | frozenset):
        return _LIST_SEPARATOR.join(map(spell, value))
    if value is MISSING:
        return "..."
    return str(value).lower() if isinstance(value, bool | None) else str(value)


def read_value(key: str, annotation: object, text: str) -> object:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        if NoneType in arguments and text.lower() == "none":
            return None
        # Booleans come last, since 0 and 1 spell them too.
        alternatives = sorted(
            (one for one in arguments if one is not NoneType), key=lambda one: one is bool
        )
        for alternative in alternatives:
            with suppress(UsageError):
                return read_value(key, alternative, text)
        if not any(map(_spellings, alternatives)):
            raise _usage_error(f"{key} can be set only from Python")
        raise _wrong_value(key, annotation, text)
    if origin in (Mapping, dict):
        pairs = (item.rpartition(":") for item in text.split(_LIST_SEPARATOR) if item)
        return {
            read_value(key, arguments[0], name): read_value(key, arguments[1], value)
            for name, _, value in pairs
        }
    if origin in (tuple, frozenset):
        items = filter(None, text.split(_LIST_SEPARATOR))
        return origin(read_value(key, arguments[0], item) for item in items)
    if origin is Literal:
        choices = {spell(choice): choice for choice in arguments}
        if text not in choices:
            raise _unknown_name(f"{key} value", text, choices)
        return choices[text]
    return _read_scalar(key, annotation, text)


def _read_scalar(key: str, annotation: object, text: str) -> object:
    if annotation not in _SCALARS:
        raise _usage_error(f"{key} can be set only from Python")
    try:
        return _SCALARS[annotation][1](text)
    except (KeyError, ValueError):
        raise _wrong_value(key, annotation, text) from None


def _wrong_value(key: str, annotation: object, text: str) -> UsageError:
    *others, last = _spellings(annotation)
    wanted = f"{', '.join(others)} or {last}" if others else last
    return _usage_error(f"{key} takes {wanted}, not {text!r}")


def _spellings(annotation: object) -> list[str]:
    """Describe each alternative of a type that the command line can give."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return [spelling for one in arguments for spelling in _spellings(one)]
    if origin is Literal:
        return list(map(spell, arguments))
    if origin in (Mapping, dict):
        return [f"KEY:VALUE pairs joined by {_LIST_SEPARATOR}"]
    if origin in (tuple, frozenset):
        items = " or ".join(_spellings(arguments[0]))
        return [f"a list joined by {_LIST_SEPARATOR} (each {items})"] if items else []
    if annotation is NoneType:
        return ["none"]
    return _SCALARS[annotation][0] if annotation in _SCALARS else []
