"""What a translated module requires of a device, in WebGPU's terms."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from typing import TypeAlias

from spvkit._reflection import STORAGE_BUFFER, UNIFORM_BUFFER, Reflection, Resource
from spvkit.webgpu.passes.handles.images import Image
from spvkit.webgpu.passes.handles.storage import FORMAT_NAMES
from spvkit.webgpu.passes.subgroups.uses import subgroup_uses

Layout: TypeAlias = dict[str, str | int | bool]

STAGES = {"Vertex": "vertex", "Fragment": "fragment", "GLCompute": "compute"}

_ACCESSES = {"read": "read-only", "write": "write-only"}
_FEATURES = {"ClipDistance": "clip-distances", "PrimitiveId": "primitive-index"}
# By the stage, and whether the variable is an output.
_LOCATION_LIMITS = {
    ("Vertex", False): "maxVertexAttributes",
    ("Vertex", True): "maxInterStageShaderVariables",
    ("Fragment", False): "maxInterStageShaderVariables",
    ("Fragment", True): "maxColorAttachments",
}
_WORKGROUP_VARIABLE_ALIGNMENT = 16
_VOTE_SIZE = 4


def layout_entries(reflection: Reflection) -> list[tuple[Resource, str, Layout]]:
    """Return each resource, with the kind and the fields of its bind group layout entry."""
    samplings = {one for found in reflection.interfaces.values() for one in found["samplings"]}
    sampled = {texture for texture, _, _ in samplings}
    entries = [(one, *_entry(one, one.variable.id in sampled)) for one in reflection.resources]
    filtered = {one.variable.id for one, _, layout in entries if "float" in layout.values()}
    comparing = {sampler for _, sampler, is_comparison in samplings if is_comparison}
    unfiltered = {sampler for texture, sampler, _ in samplings if texture not in filtered}
    for resource, kind, layout in entries:
        if kind == "sampler" and resource.variable.id in comparing:
            layout["type"] = "comparison"
        elif kind == "sampler" and resource.variable.id in unfiltered:
            layout["type"] = "non-filtering"
    return entries


def _entry(resource: Resource, is_sampled: bool) -> tuple[str, Layout]:
    if resource.counts:
        return "unknown", {}
    if resource.kind in (STORAGE_BUFFER, UNIFORM_BUFFER):
        return "buffer", {"min_binding_size": resource.padded_size or 0, "type": _buffer(resource)}
    if resource.kind == "sampler":
        return "sampler", {"type": "filtering"}
    if resource.kind not in ("sampled image", "storage image"):
        return "unknown", {}
    image = Image.of(resource.type)
    dimension = image.dim.lower() + ("-array" if image.arrayed else "")
    if image.is_storage:
        return "storage_texture", {
            "access": _ACCESSES.get(resource.access or "", "read-write"),
            "format": FORMAT_NAMES.get(image.format, image.format),
            "view_dimension": dimension,
        }
    return "texture", {
        "multisampled": bool(image.multisampled),
        "sample_type": _sample_type(image, is_sampled),
        "view_dimension": dimension,
    }


def _buffer(resource: Resource) -> str:
    if resource.kind == UNIFORM_BUFFER:
        return "uniform"
    # Members may still say NonWritable in a buffer that `InferBufferAccess` saw written.
    return "read-only-storage" if "NonWritable" in resource.variable.decorations else "storage"


def _sample_type(image: Image, is_sampled: bool) -> str:
    if image.depth == 1:
        return "depth"
    if image.texel.kind == "Int":
        return "sint" if image.texel.signed else "uint"
    # The second takes filterable formats too.
    return "float" if is_sampled else "unfilterable-float"


def features(reflection: Reflection) -> tuple[str, ...]:
    """Return the optional features that it cannot do without."""
    floats = reflection.module.find("OpTypeFloat")
    found = {"shader-f16" for one in floats if one.operands == (16,)}
    if subgroup_uses(reflection.module):
        found.add("subgroups")
    for interface in reflection.interfaces.values():
        for variable in interface["variables"]:
            if variable["index"] is not None:
                found.add("dual-source-blending")
            elif variable["built_in"] in _FEATURES:
                found.add(_FEATURES[str(variable["built_in"])])
    return tuple(sorted(found))


def stage_demands(reflection: Reflection, voting: Collection[int]) -> Iterator[tuple[str, int]]:
    """Yield how much the entry points take of each limit, other than those on resources."""
    for position, (entry, interface) in enumerate(reflection.interfaces.items()):
        for variable in interface["variables"]:
            limit = _LOCATION_LIMITS.get((entry.execution_model, variable["is_output"]))
            if limit and variable["location"] is not None:
                yield limit, variable["location"] + 1
        if size := interface["workgroup_size"]:
            for axis, length in zip("XYZ", size, strict=True):
                yield f"maxComputeWorkgroupSize{axis}", length
            yield "maxComputeInvocationsPerWorkgroup", math.prod(size)
        sizes = [*interface["workgroup_memory"], _VOTE_SIZE if position in voting else 0]
        padded = (one + -one % _WORKGROUP_VARIABLE_ALIGNMENT for one in sizes)
        yield "maxComputeWorkgroupStorageSize", sum(padded)
