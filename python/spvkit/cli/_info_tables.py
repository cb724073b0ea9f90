"""Prints a module's description for people."""

from __future__ import annotations

import sys
from collections.abc import Iterator

from spvkit._inspect.info import Json
from spvkit.cli import _console
from spvkit.cli._table import Row, table
from spvkit.errors import _printable

_SHOWN_REASONS = 5


def show(info: Json) -> None:
    lines = [f"{info['file']}: SPIR-V {info['version']}"]
    lines += [f"{key.title()}: {', '.join(info[key])}" for key in _LISTS if info[key]]
    parts = ["\n".join(map(_printable, lines))]
    for headings, rows in _SECTIONS.items():
        if body := list(rows(info)):
            parts.append(table(headings, body, sys.stdout))
    _console.print_text("\n\n".join(parts))


def _entry_points(info: Json) -> Iterator[Row]:
    for entry in info["entry_points"]:
        size = " x ".join(map(str, entry["workgroup_size"] or ()))
        modes = [mode for mode in entry["modes"] if not (size and mode in _SIZE_MODES)]
        yield entry["name"], entry["stage"], size, ", ".join(modes)


def _stage_variables(info: Json) -> Iterator[Row]:
    for entry in info["entry_points"]:
        for direction in "input", "output":
            for one in entry[f"{direction}s"]:
                location = one["built_in"] or one["location"]
                yield one["name"], f"{direction} of {entry['name']}", location, one["type"]


def _resources(info: Json) -> Iterator[Row]:
    for one in info["resources"]:
        place = None if one["binding"] is None else f"{one['set']}.{one['binding']}"
        name = one["name"] + "".join(f"[{count or ''}]" for count in one["counts"])
        remarks = [one["kind"], one["access"], None if one["entry_points"] else "unused"]
        layout = one["layout"] or {"size": None, "members": []}
        yield name, place, one["type"], None, layout["size"], ", ".join(filter(None, remarks))
        yield from _members(layout, "  ")


def _members(layout: Json, indent: str) -> Iterator[Row]:
    if layout["members"] is None:
        yield (f"{indent}...",)
    for index, member in enumerate(layout["members"] or ()):
        remarks = [f"{key.replace('_', ' ')} {member[key]}" for key in _STRIDES if member[key]]
        remarks += ["row-major"] * member["row_major"]
        name = f"{indent}{member['name'] or index}"
        yield name, None, member["type"], member["offset"], member["size"], ", ".join(remarks)
        yield from _members(member, indent + "  ")


def _constants(info: Json) -> Iterator[Row]:
    return ((one["name"], one["spec_id"], one["type"], one["default"]) for one in info["constants"])


def _problems(info: Json) -> Iterator[Row]:
    problems = info["problems"]
    for one in problems[:_SHOWN_REASONS]:
        yield one["code"], one["place"], one["message"]
    if len(problems) > _SHOWN_REASONS:
        yield "...", None, f"and {len(problems) - _SHOWN_REASONS} more"


def _targets(info: Json) -> Iterator[Row]:
    alike: dict[tuple[str, ...], list[str]] = {}
    for target, verdict in info["targets"].items():
        alike.setdefault(tuple(_needs(verdict)), []).append(target)
    for lines, targets in alike.items():
        # `vulkan` stands for one of the others.
        names = [name for name in targets if name != "vulkan"] or targets
        label = f"{names[0]} to {names[-1]}" if names[2:] else ", ".join(names)
        if names[2:] and names[-1] == "webgpu":
            label = f"{names[0]} to {names[-2]}, webgpu"
        yield from ((None if index else label, line) for index, line in enumerate(lines))


def _needs(verdict: Json) -> Iterator[str]:
    if verdict["status"] == "unchanged":
        yield "nothing"
    for reason in verdict["diagnostics"][:_SHOWN_REASONS]:
        yield f"refused: {reason['message']} [{reason['code']}]"
        if reason["hint"]:
            yield f"  hint: {reason['hint']}"
    for one in verdict["passes"]:
        yield one["name"]
        for note in one["notes"][:_SHOWN_REASONS]:
            yield "  " + ": ".join(filter(None, (note["function"], note["message"])))
        if len(one["notes"]) > _SHOWN_REASONS:
            yield f"  ... and {len(one['notes']) - _SHOWN_REASONS} more"


_LISTS = ("capabilities", "extensions")
_SIZE_MODES = ("LocalSize", "LocalSizeId")
_STRIDES = ("array_stride", "matrix_stride")
_SECTIONS = {
    ("Entry point", "Stage", "Workgroup", "Modes"): _entry_points,
    ("Variable", "Role", "Location", "Type"): _stage_variables,
    ("Resource", "Binding", "Type", "Offset", "Size", "Details"): _resources,
    ("Constant", "SpecId", "Type", "Default"): _constants,
    ("Fault", "Place", "Reason"): _problems,
    ("Target", "Repairs"): _targets,
}
