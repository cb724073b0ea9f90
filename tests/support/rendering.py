"""Draws with a vertex and a fragment stage on wgpu, in a child process since wgpu can abort."""

import faulthandler
import importlib.util
import multiprocessing
import struct
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field
from functools import cache

from support.oracles import missing
from support.webgpu import TIMEOUT_SECONDS, WgpuError

# For each format, how `struct` reads a texel.
TEXELS = {
    "rgba32float": "4f",
    "rgba32uint": "4I",
    "rgba32sint": "4i",
    "rgba16float": "4e",
    "rgba8unorm": "4B",
    "depth32float": "f",
}


@dataclass
class Texture:
    data: bytes
    size: tuple[int, int, int]
    format: str = "rgba8unorm"
    view_dimension: str = "2d"


@dataclass
class Sampler:
    """Its settings are those of wgpu's `create_sampler`."""

    settings: dict = field(default_factory=dict)


@dataclass
class Draw:
    """One draw call into cleared targets. The defaults draw one triangle with no resources."""

    size: tuple[int, int] = (4, 4)
    vertices: int = 3
    first_vertex: int = 0
    topology: str = "triangle-list"
    layout: list | None = None
    """The groups, each a list of wgpu's bind group layout entries. By default it is automatic."""
    resources: dict = field(default_factory=dict)
    """For each `(group, binding)`, the bytes of a buffer, a `Texture` or a `Sampler`."""
    attributes: dict = field(default_factory=dict)
    """For each location, a vertex format and the bytes of all vertices."""
    targets: tuple[str, ...] = ("rgba32float",)
    blend: dict | None = None
    depth: float | None = None
    """What a depth buffer starts with. Lesser depths pass, and its picture comes last."""
    samples: int = 1
    entry_points: tuple[str, str] = ("main", "main")


def render(vertex, fragment, **settings):
    """Return a picture for each target: rows from the top, of texels, each a tuple.

    A stage is WGSL text, SPIR-V bytes or a module. The settings are the fields of `Draw`.
    """
    stages = [code if isinstance(code, str) else bytes(code) for code in (vertex, fragment)]
    try:
        pictures = _child().submit(_render, *stages, Draw(**settings)).result()
    except BrokenProcessPool:
        _child.cache_clear()
        raise WgpuError("wgpu aborted or hung") from None
    return missing("lavapipe") if pictures is None else pictures


@cache
def _child():
    if not importlib.util.find_spec("wgpu"):
        missing("wgpu")
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def _render(vertex, fragment, draw):
    from support.webgpu_child import device

    faulthandler.dump_traceback_later(TIMEOUT_SECONDS, exit=True)
    try:
        return device() and _draw(device(), _pipeline(device(), vertex, fragment, draw), draw)
    except Exception as error:
        raise WgpuError(f"{type(error).__name__}: {error}") from None
    finally:
        faulthandler.cancel_dump_traceback_later()


def _pipeline(device, vertex, fragment, draw):
    from support.webgpu_child import pipeline_layout

    vertex, fragment = (
        {"module": device.create_shader_module(code=code), "entry_point": name}
        for code, name in zip((vertex, fragment), draw.entry_points, strict=True)
    )
    buffers = [
        {
            "array_stride": len(data) // (draw.first_vertex + draw.vertices),
            "attributes": [{"format": format, "offset": 0, "shader_location": location}],
        }
        for location, (format, data) in draw.attributes.items()
    ]
    targets = [{"format": format, "blend": draw.blend} for format in draw.targets]
    depth = {"format": "depth32float", "depth_write_enabled": True, "depth_compare": "less"}
    return device.create_render_pipeline(
        layout="auto" if draw.layout is None else pipeline_layout(draw.layout),
        vertex={**vertex, "buffers": buffers},
        fragment={**fragment, "targets": targets},
        primitive={"topology": draw.topology},
        depth_stencil=None if draw.depth is None else depth,
        multisample={"count": draw.samples},
    )


def _draw(device, pipeline, draw):
    def target(format, samples=1):
        usage = "RENDER_ATTACHMENT|COPY_SRC"
        size = (*draw.size, 1)
        return device.create_texture(size=size, format=format, usage=usage, sample_count=samples)

    textures = [target(format) for format in draw.targets]
    colors = [
        {"view": texture.create_view(), "load_op": "clear", "store_op": "store"}
        for texture in textures
    ]
    for color, format in zip(colors, draw.targets, strict=True):
        if draw.samples > 1:
            color.update(
                resolve_target=color["view"], view=target(format, draw.samples).create_view()
            )
    depth = None
    if draw.depth is not None:
        textures.append(target("depth32float"))
        depth = {"view": textures[-1].create_view(), "depth_clear_value": draw.depth}
        depth.update(depth_load_op="clear", depth_store_op="store")
    encoder = device.create_command_encoder()
    drawing = encoder.begin_render_pass(color_attachments=colors, depth_stencil_attachment=depth)
    drawing.set_pipeline(pipeline)
    for group in {group for group, _ in draw.resources}:
        drawing.set_bind_group(group, _bind_group(device, pipeline, group, draw.resources))
    for slot, (_, data) in enumerate(draw.attributes.values()):
        drawing.set_vertex_buffer(slot, device.create_buffer_with_data(data=data, usage="VERTEX"))
    drawing.draw(draw.vertices, 1, draw.first_vertex)
    drawing.end()
    device.queue.submit([encoder.finish()])
    return [_picture(device, texture) for texture in textures]


def _bind_group(device, pipeline, group, resources):
    entries = [
        {"binding": binding, "resource": _resource(device, resource)}
        for (found, binding), resource in resources.items()
        if found == group
    ]
    return device.create_bind_group(layout=pipeline.get_bind_group_layout(group), entries=entries)


def _resource(device, resource):
    if isinstance(resource, Sampler):
        return device.create_sampler(**resource.settings)
    if not isinstance(resource, Texture):
        return {"buffer": device.create_buffer_with_data(data=resource, usage="UNIFORM|STORAGE")}
    _, height, layers = resource.size
    texture = device.create_texture(
        size=resource.size,
        format=resource.format,
        dimension=resource.view_dimension if resource.view_dimension in ("1d", "3d") else "2d",
        usage="TEXTURE_BINDING|COPY_DST",
    )
    rows = {"bytes_per_row": len(resource.data) // (height * layers), "rows_per_image": height}
    device.queue.write_texture({"texture": texture}, resource.data, rows, resource.size)
    return texture.create_view(dimension=resource.view_dimension)


def _picture(device, texture):
    texel, width = struct.Struct("<" + TEXELS[texture.format]), texture.width
    rows = {"bytes_per_row": width * texel.size}
    texels = list(
        texel.iter_unpack(device.queue.read_texture({"texture": texture}, rows, texture.size))
    )
    return [texels[start : start + width] for start in range(0, len(texels), width)]
