"""A module's description, as the data that `info --json` prints."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from spvkit._checking import check, environment
from spvkit._inspect.type_names import type_name
from spvkit._reflection import BLOCKS, Reflection, Resource
from spvkit.errors import Diagnostic, Error
from spvkit.ir import EntryPoint, Instruction, Layout, Module
from spvkit.rewrite import ARRAYS, pointee_of
from spvkit.targets import TARGETS, legalize

if TYPE_CHECKING:
    from spvkit._native import StageVariable
    from spvkit.webgpu import Options

Json: TypeAlias = dict[str, Any]
_T = TypeVar("_T")

FORMAT_VERSION = 1
# Structs that share their members can describe a tree of any size in a few words.
_MOST_MEMBERS = 10_000
_DEEPEST_MEMBER = 64


def describe(load: Callable[[str], Module], options: Options | None) -> Json:
    """Describe the module that `load` reads for a target. A faulty part is left out."""
    module = load("vulkan")
    describer = _Describer(module)
    entry_points, resources = describer.entry_points(), describer.resources()
    constants = describer.constants()
    problems = check(module) or describer.problems
    return {
        "format_version": FORMAT_VERSION,
        "version": "{}.{}".format(*module.version),
        "capabilities": list(module.capabilities),
        "extensions": list(module.extensions),
        "entry_points": entry_points,
        "resources": resources,
        "constants": constants,
        "problems": [problem.to_json() for problem in problems],
        "targets": _targets(load, options),
    }


class _Describer:
    def __init__(self, module: Module) -> None:
        self.problems: list[Diagnostic] = []
        self._reflection = Reflection(module)

    def _attempt(self, describe: Callable[[_T], Any], subject: _T) -> Any:
        try:
            return describe(subject)
        except Error as error:
            self.problems += error.diagnostics
            return None

    def _each(self, describe: Callable[[_T], Json | None], subjects: Iterable[_T]) -> list[Json]:
        return [found for subject in subjects if (found := self._attempt(describe, subject))]

    def entry_points(self) -> list[Json]:
        return [self._entry_point(entry) for entry in self._reflection.interfaces]

    def _entry_point(self, entry: EntryPoint) -> Json:
        interface = self._reflection.interfaces[entry]
        size, listed = interface["workgroup_size"], interface["variables"]
        return {
            "name": entry.name,
            "stage": entry.execution_model,
            "workgroup_size": size and list(size),
            "modes": list(entry.execution_modes),
            "inputs": self._each(self._variable, [one for one in listed if not one["is_output"]]),
            "outputs": self._each(self._variable, [one for one in listed if one["is_output"]]),
        }

    def _variable(self, found: StageVariable) -> Json:
        variable = Instruction(self._reflection.module, found["slot"])
        return {
            "name": variable.name or None,
            "type": type_name(pointee_of(variable)),
            "location": found["location"],
            "built_in": found["built_in"],
        }

    def constants(self) -> list[Json]:
        return self._attempt(_constants, self._reflection) or []

    def resources(self) -> list[Json]:
        ordered = sorted(self._reflection.resources, key=lambda one: one.place or (math.inf,))
        return self._each(self._resource, ordered)

    def _resource(self, resource: Resource) -> Json:
        descriptor_set, binding = resource.place or (None, None)
        interfaces = self._reflection.interfaces.items()
        users = [entry.name for entry, one in interfaces if resource.variable.id in one["named"]]
        return {
            "name": resource.name,
            "kind": resource.kind,
            "set": descriptor_set,
            "binding": binding,
            "counts": resource.counts,
            "type": type_name(resource.type),
            "access": resource.access,
            "entry_points": users,
            "layout": _tree(resource.type.layout) if resource.kind in BLOCKS else None,
        }


def _constants(reflection: Reflection) -> list[Json]:
    return [
        {
            "spec_id": one.spec_id,
            "name": one.name,
            "type": type_name(one.type),
            "default": one.default if math.isfinite(one.default) else str(one.default),
        }
        for one in reflection.constants()
    ]


def _tree(layout: Layout) -> Json:
    """An array has the members of its elements. Those past the limits are `None`."""
    root, count = _node(layout), 0
    waiting = deque([(layout, root, 0)])
    while waiting:
        layout, node, depth = waiting.popleft()
        while layout.element:
            layout = layout.element
        count += len(layout.members)
        if layout.members and (count > _MOST_MEMBERS or depth == _DEEPEST_MEMBER):
            node["members"] = None
            continue
        for member in layout.members:
            node["members"].append(_node(member))
            waiting.append((member, node["members"][-1], depth + 1))
    return root


def _node(layout: Layout) -> Json:
    return {
        "name": layout.name,
        "type": type_name(layout.type),
        "offset": layout.offset,
        "size": layout.size,
        "array_stride": layout.stride if layout.type.kind in ARRAYS else None,
        "matrix_stride": layout.matrix_stride,
        "row_major": layout.row_major,
        "members": [],
    }


def _targets(load: Callable[[str], Module], options: Options | None) -> dict[str, Json]:
    # Vulkan's targets differ only in what they take, so few of them need a dry run of their own.
    dry_runs: dict[object, Json] = {}
    verdicts = {}
    for target in TARGETS:
        try:
            module = load(target)
            kind: object = target
            if target != "webgpu":
                environment(module, target)
                kind = module.version, len(check(module, target))
            if kind not in dry_runs:
                dry_runs[kind] = _dry_run(module, target, options if target == "webgpu" else None)
            verdicts[target] = dry_runs[kind]
        except Error as error:
            verdicts[target] = _refused(error)
    return verdicts


def _dry_run(module: Module, target: str, options: Options | None) -> Json:
    try:
        repairs = [one for one in legalize(module, target, options=options) if one.changed]
    except Error as error:
        return _refused(error)
    passes = [one.to_json() for one in repairs]
    return {"status": "changed" if repairs else "unchanged", "passes": passes, "diagnostics": []}


def _refused(error: Error) -> Json:
    reasons = [one.to_json() for one in error.diagnostics]
    return {"status": "failed", "passes": [], "diagnostics": reasons}
