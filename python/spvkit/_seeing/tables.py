"""Prints a module's description for people."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from spvkit._seeing.info import Json
from spvkit.errors import _printable

Row = Sequence[object]

_SHOWN_REASONS = 5
_WIDTH_OF_A_PIPE = 1000


def show(info: Json) -> None:
    console = Console(highlight=False, markup=False, emoji=False)
    if not console.is_terminal:
        console.width = _WIDTH_OF_A_PIPE
    lines = [f"{info['file']}: SPIR-V {info['version']}"]
    lines += [f"{key.title()}: {', '.join(info[key])}" for key in _LISTS if info[key]]
    for line in lines:
        _print(console, Text(_printable(line)))
    for headings, rows in _SECTIONS.items():
        if body := list(rows(info)):
            _print(console, "")
            _print(console, _table(headings, body))


def _print(console: Console, content: Table | Text | str) -> None:
    with console.capture() as captured:
        console.print(content)
    encoding = console.encoding
    text = "\n".join(line.rstrip() for line in captured.get().split("\n"))
    console.file.write(text.encode(encoding, "backslashreplace").decode(encoding))


def _table(headings: Sequence[str], rows: Iterable[Row]) -> Table:
    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*(Text("" if cell is None else _printable(str(cell))) for cell in row))
    return table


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
