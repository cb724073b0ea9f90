"""Finds passes by name, and reads their options from text."""

from __future__ import annotations

from dataclasses import Field, fields
from functools import lru_cache
from typing import Any

from spvkit.errors import _unknown_name, _usage_error
from spvkit.passes import CompactIds, Pass, Structurize

BUILT_IN: dict[str, type[Pass]] = {kind.name: kind for kind in (CompactIds, Structurize)}

_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def resolve(given: str | Pass) -> Pass:
    if isinstance(given, str):
        return parse(given)
    if isinstance(given, Pass):
        return given
    raise TypeError(f"expected a pass or the name of one, not {given!r}")


@lru_cache(maxsize=64)
def parse(spelling: str) -> Pass:
    """Make a pass from `name` or `name:option=value,...`."""
    name, _, settings = spelling.partition(":")
    if name not in BUILT_IN:
        raise _unknown_name("pass", name, BUILT_IN)
    known = options(BUILT_IN[name])
    values = {}
    for setting in filter(None, settings.split(",")):
        key, has_value, text = setting.partition("=")
        option = known.get(key.replace("_", "-"))
        if option is None:
            raise _unknown_name(f"{name} option", key, known)
        values[option.name] = _read_boolean(key, text) if has_value else True
    return BUILT_IN[name](**values)


def options(kind: type[Pass]) -> dict[str, Field[Any]]:
    """Return a pass's options by their command-line spelling."""
    return {option.name.replace("_", "-"): option for option in fields(kind)}


def spell(value: object) -> str:
    """Return an option's value as the command line takes it."""
    return str(value).lower()


def _read_boolean(key: str, text: str) -> bool:
    try:
        return _BOOLEANS[text.lower()]
    except KeyError:
        raise _usage_error(f"{key} takes true or false, not {text!r}") from None
