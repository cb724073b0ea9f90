"""Makes the inputs of one entry point, and binds them to both of its versions."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from spvkit._reflection import BLOCKS, PUSH_CONSTANTS, STORAGE_BUFFER, Reflection, Resource
from spvkit._verifying.memory import Memory, Mismatch
from spvkit._verifying.runner import Place
from spvkit._verifying.values import Values
from spvkit._verifying.verdict import different, not_verified
from spvkit.errors import _usage_error
from spvkit.ir import EntryPoint
from spvkit.webgpu._bindings import _FIXED_PLACES
from spvkit.webgpu.passes.specialization.values import Scalar

Source: TypeAlias = Place | str
"""What the original's host supplies: the buffer at a place, or the push constants."""
Contents: TypeAlias = dict[Source, bytes]

_PUSHED = "push-constants"
_HOST_VALUES = "host-values"
REPORT_HINT = "if the webgpu target did that, give its report: --report FILE, or host=report.host"


@dataclass(frozen=True)
class HostMapping:
    """What the `webgpu` target has told the host."""

    sources: Mapping[Place, Source] = field(default_factory=dict)
    constants: Mapping[int, Scalar] = field(default_factory=dict)
    """The values that the new module has, for good or by default."""

    @classmethod
    def read(cls, host: Mapping[str, Any]) -> HostMapping:
        try:
            sources = {
                _place(one["new"]): _place(one["old"]) if one["old"] else str(one["key"])
                for one in host["resources"]
            }
            return cls(sources, {one["spec_id"]: _value(one["value"]) for one in host["constants"]})
        except (KeyError, TypeError, ValueError, OverflowError):
            raise _usage_error("this is not the host report of the webgpu target") from None


def _place(pair: Any) -> Place:
    group, binding = pair
    return int(group), int(binding)


def _value(value: Any) -> Scalar:
    return value if isinstance(value, int) else float(value)


class Bindings:
    def __init__(
        self, before: EntryPoint, after: EntryPoint, mapping: HostMapping, length: int
    ) -> None:
        """`length` is how many elements a runtime array gets."""
        old, new = _by_source(before), _by_source(after)
        self.old_sources = {place: place for place in old}
        self.new_sources = {place: _source(place, old, mapping) for place in new}
        self._memories = {source: Memory.of(aliases, length) for source, aliases in old.items()}
        declared = {one.place or _PUSHED for one in Reflection(before.module).resources}
        for place, source in self.new_sources.items():
            if source not in (*declared, _HOST_VALUES):
                message = f"it uses {_described(new[place][0])}, which the original does not have"
                raise different("interface", message, REPORT_HINT)
            needed = Memory.of(new[place], length if source not in old else 0)
            memory = self._memories.setdefault(source, needed)
            self._memories[source] = replace(memory, size=max(memory.size, needed.size))
        self._refuse_split_aliases(new)

    def _refuse_split_aliases(self, new: Mapping[Source, list[Resource]]) -> None:
        counts = Counter(self.new_sources.values())
        for place, source in self.new_sources.items():
            first = new[place][0]
            if counts[source] > 1 and first.kind == STORAGE_BUFFER and first.access != "read":
                message = f"{first.name} is written, and its buffer now has several bindings"
                raise not_verified("unsupported-resource", message)

    def fill(self, values: Values) -> Contents:
        return {
            source: bytes(memory.size) if source == _HOST_VALUES else memory.fill(values)
            for source, memory in self._memories.items()
        }

    def mismatches(self, before: Contents, after: Contents) -> list[Mismatch]:
        return [
            mismatch
            for source, memory in self._memories.items()
            for mismatch in memory.mismatches(before[source], after[source])
        ]


def arguments(sources: Mapping[Source, Source], contents: Contents) -> dict[str, Any]:
    """Return those of `gpu.dispatch` that bind the contents."""
    buffers = {place: contents[source] for place, source in sources.items()}
    return {"push_constants": buffers.pop(_PUSHED, b""), "buffers": buffers}


def _source(place: Source, old: Mapping[Source, object], mapping: HostMapping) -> Source:
    if isinstance(place, tuple) and place in mapping.sources:
        return mapping.sources[place]
    # Where push constants go is fixed, so that much needs no report.
    is_pushed = place == _FIXED_PLACES[_PUSHED] and place not in old and _PUSHED in old
    return _PUSHED if is_pushed else place


def _by_source(entry: EntryPoint) -> dict[Source, list[Resource]]:
    found: dict[Source, list[Resource]] = {}
    used = Reflection(entry.module).resources_of(entry)
    for resource in sorted(used, key=lambda one: one.place or ()):
        if resource.kind not in BLOCKS or resource.counts:
            message = f"it uses {_described(resource)}, and only single buffers can be supplied"
            raise not_verified("unsupported-resource", message)
        if resource.place is None and resource.kind != PUSH_CONSTANTS:
            raise not_verified("unsupported-resource", f"{resource.name} has no binding")
        place = _PUSHED if resource.kind == PUSH_CONSTANTS else resource.place
        found.setdefault(place or _PUSHED, []).append(resource)
    return found


def _described(resource: Resource) -> str:
    place = " at set {}, binding {}".format(*resource.place) if resource.place else ""
    return f"the {resource.kind}{' array' * bool(resource.counts)} {resource.name}{place}"
