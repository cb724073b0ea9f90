"""Gathers the report for the host."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter

from spvkit import _native
from spvkit._reflection import Reflection
from spvkit.errors import Diagnostic
from spvkit.ir import Module
from spvkit.passes.images.divergence import ExplicitGradients
from spvkit.webgpu._report import Constant, EntryPoint, HostReport, HostValue, Place, Resource
from spvkit.webgpu._requirements import STAGES, features, stage_demands
from spvkit.webgpu._resources import Claim
from spvkit.webgpu.facts import Difference, Frozen, Legalized, Supplied, difference
from spvkit.webgpu.passes.interfaces.position import Y_DIRECTION, is_flipped
from spvkit.webgpu.refusals import inexpressible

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
    reflection: Reflection,
    claims: Sequence[Claim],
    moves: Mapping[Claim, Place],
    voting: Collection[int],
) -> HostReport:
    """`voting` are the entry points, by position, whose WGSL has one more workgroup variable."""
    module = reflection.module
    wgsl_names = _native.wgsl_entry_point_names(module._handle)
    used = [claim for claim in claims if claim.entry_points]
    resources = [
        replace(one.resource, new=moves[one]) if one in moves else one.resource for one in used
    ]
    if moves:
        _record_aliasing(module, resources)
    return HostReport(
        entry_points=tuple(
            EntryPoint(entry.name, STAGES[entry.execution_model], wgsl_name)
            for entry, wgsl_name in zip(reflection.interfaces, wgsl_names, strict=True)
        ),
        resources=tuple(sorted(resources, key=attrgetter("new"))),
        host_values=_host_values(module),
        constants=tuple(sorted(_constants(reflection), key=attrgetter("spec_id"))),
        features=features(reflection),
        limits=_limits([*stage_demands(reflection, voting), *_resource_demands(used)]),
        differences=tuple(_differences(module)),
    )


def _differences(module: Module) -> Iterable[Diagnostic]:
    """A second translation finds some again, but may spell their ids otherwise."""
    found: dict[Diagnostic, None] = {}
    reported: set[str] = set()
    for fact, _ in module.facts(object):
        if isinstance(fact, Legalized):
            reported = {note.code for note in found}
        elif isinstance(fact, Difference | ExplicitGradients) and fact.code not in reported:
            found[fact] = None
    if any(note.code == Y_DIRECTION for note in found) and is_flipped(module):
        # An earlier translation did not flip it, and this one has.
        return [note for note in found if note.code != Y_DIRECTION]
    return found


def _host_values(module: Module) -> tuple[HostValue, ...]:
    values = {HostValue(note.built_in, note.offset) for note, _ in module.facts(Supplied)}
    return tuple(sorted(values, key=attrgetter("offset")))


def _constants(reflection: Reflection) -> Iterable[Constant]:
    """An id is listed once, unless it is frozen at several values."""
    frozen = (note for note, _ in reflection.module.facts(Frozen))
    found = [Constant(one.spec_id, one.name, one.value, frozen=True) for one in frozen]
    found += [Constant(x.spec_id, x.name, x.default, frozen=False) for x in reflection.constants()]
    listed: dict[object, Constant] = {}
    # For `local_size_x_id`, glslang adds a constant with no name and the default 1.
    for one in sorted(found, key=lambda one: (not one.name, one.value == 1)):
        listed.setdefault((one.spec_id, one.frozen and repr(one.value)), one)
    return listed.values()


def _resource_demands(claims: Sequence[Claim]) -> list[tuple[str, int]]:
    demands = []
    counts: dict[tuple[str, int], int] = {}
    for claim in claims:
        if claim.resource.kind not in _COUNTED_AS:
            raise inexpressible(claim.variable, "a resource of this type")
        limit, layout = _COUNTED_AS[claim.resource.kind], claim.resource.layout
        if layout.get("type") == "uniform":
            limit = "maxUniformBuffersPerShaderStage"
            demands.append(("maxUniformBufferBindingSize", int(layout["min_binding_size"])))
        for entry in claim.entry_points:
            count = counts[limit, entry] = counts.get((limit, entry), 0) + 1
            demands.append((limit, count))
    return demands


def _limits(demands: Sequence[tuple[str, int]]) -> dict[str, int]:
    # The highest of a name comes last, and stays.
    return dict(sorted([demand for demand in demands if demand[1] > _DEFAULT_LIMITS[demand[0]]]))


def _record_aliasing(module: Module, resources: Sequence[Resource]) -> None:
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
            difference(module, "aliased-binding", message)
