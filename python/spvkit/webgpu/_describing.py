"""Gathers the report for the host."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from spvkit import _native, _wgsl
from spvkit.errors import Diagnostic, RefusalError
from spvkit.ir import Module
from spvkit.passes._host import Difference, Frozen, Supplied, place_of
from spvkit.webgpu._report import Constant, EntryPoint, HostReport, HostValue, Resource
from spvkit.webgpu._resources import STAGES, Claim, reflected_entry_points

_DEFAULT_LIMITS = {
    "maxColorAttachments": 8,
    "maxComputeInvocationsPerWorkgroup": 256,
    "maxComputeWorkgroupSizeX": 256,
    "maxComputeWorkgroupSizeY": 256,
    "maxComputeWorkgroupSizeZ": 64,
    "maxComputeWorkgroupStorageSize": 16384,
    "maxInterStageShaderVariables": 16,
    "maxSampledTexturesPerShaderStage": 16,
    "maxSamplersPerShaderStage": 16,
    "maxStorageBuffersPerShaderStage": 8,
    "maxStorageTexturesPerShaderStage": 4,
    "maxUniformBufferBindingSize": 65536,
    "maxUniformBuffersPerShaderStage": 12,
    "maxVertexAttributes": 16,
}

_COUNTED_AS = {
    "buffer": "maxStorageBuffersPerShaderStage",
    "sampler": "maxSamplersPerShaderStage",
    "texture": "maxSampledTexturesPerShaderStage",
    "storage_texture": "maxStorageTexturesPerShaderStage",
}


def describe(
    module: Module, verdict: _native.Verdict, claims: Sequence[Claim], notes: Sequence[Diagnostic]
) -> HostReport:
    used = [claim for claim in claims if claim.entry_points]
    resources = [replace(claim.resource, new=place_of(claim.variable) or (0, 0)) for claim in used]
    supplied = {
        HostValue(note.built_in, note.offset) for note in notes if isinstance(note, Supplied)
    }
    differences = [note for note in notes if isinstance(note, Difference)]
    return HostReport(
        entry_points=tuple(_entry_points(module)),
        resources=tuple(sorted(resources, key=lambda resource: resource.new)),
        host_values=tuple(sorted(supplied, key=lambda value: value.offset)),
        constants=tuple(sorted(_constants(module, notes), key=lambda one: one.spec_id)),
        features=tuple(verdict["features"]),
        limits=_limits([*verdict["demands"], *_resource_demands(used)]),
        differences=(*dict.fromkeys(differences), *_aliasing(resources)),
    )


def _entry_points(module: Module) -> Iterator[EntryPoint]:
    entries = reflected_entry_points(module)
    written: Sequence[str | None] = ["main"]
    # Only writing the WGSL tells which names it forbids.
    if [entry.name for entry in entries] != written:
        written = [None] * len(entries)
        with suppress(RefusalError):
            written = [new for _, new in _wgsl.write(module)[1]]
    names = dict(zip(entries, written, strict=True))
    for entry in module.entry_points:
        yield EntryPoint(entry.name, STAGES[entry.execution_model], names[entry])


def _constants(module: Module, notes: Sequence[Diagnostic]) -> Iterator[Constant]:
    for note in notes:
        if isinstance(note, Frozen):
            yield Constant(note.spec_id, note.name, note.value, frozen=True)
    for found in module.decorated("SpecId"):
        [value] = found.operands or [found.opcode == "OpSpecConstantTrue"]
        assert not isinstance(value, str)
        yield Constant(int(found.decorations["SpecId"][0]), found.name, value, frozen=False)


def _resource_demands(claims: Sequence[Claim]) -> Iterator[tuple[str, int]]:
    counts: Counter[tuple[str, int]] = Counter()
    for claim in claims:
        limit, layout = _COUNTED_AS[claim.resource.kind], claim.resource.layout
        if layout.get("type") == "uniform":
            limit = "maxUniformBuffersPerShaderStage"
            yield "maxUniformBufferBindingSize", int(layout["min_binding_size"])
        counts.update((limit, entry) for entry in claim.entry_points)
    yield from ((limit, count) for (limit, _), count in counts.items())


def _limits(demands: Sequence[tuple[str, int]]) -> dict[str, int]:
    # The highest of a name comes last, and stays.
    return {name: needed for name, needed in sorted(demands) if needed > _DEFAULT_LIMITS[name]}


def _aliasing(resources: Sequence[Resource]) -> Iterator[Diagnostic]:
    bound: dict[object, list[Resource]] = {}
    for resource in resources:
        if resource.old and resource.kind in ("buffer", "storage_texture"):
            bound.setdefault((resource.old, resource.element), []).append(resource)
    for aliases in bound.values():
        accesses = {one.layout.get("type") or one.layout["access"] for one in aliases}
        if len({one.new for one in aliases}) > 1 and accesses & {
            "storage",
            "write-only",
            "read-write",
        }:
            message = (
                f"the resource {aliases[0].key} is written, and now has several bindings: "
                "WebGPU may refuse to bind the same memory to all of them"
            )
            yield Difference(code="aliased-binding", message=message)
