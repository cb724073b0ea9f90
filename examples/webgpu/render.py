"""Renders a Vulkan vertex and fragment pair with wgpu, binding from spvkit's report alone.

It needs `pip install wgpu numpy`.
"""

import struct
import sys
from pathlib import Path
from typing import Any

import numpy as np
import wgpu

import spvkit
from spvkit import webgpu

SIZE = 16
TRANSFORM, SHIFT = np.array([[0.9, -0.4], [0.3, 1.1]]), np.array([0.513, 0.271])
TINT, SCALE = np.array([1.0, 0.75, 0.5, 1.0]), 0.8
COLORS, MASK = np.random.default_rng(1).integers(0, 256, (2, 4, 4, 4), dtype=np.uint8)

# What a Vulkan host binds, byte for byte, by set and binding. None is the push constants.
VULKAN_DATA = {
    (0, 0): struct.pack("<2f8x2f8x2f8x", *TRANSFORM.T.flat, *SHIFT),
    (0, 1): COLORS,
    (0, 2): MASK,
    None: struct.pack("<5f12x", *TINT, SCALE),
}


def translate() -> tuple[list[spvkit.Module], list[webgpu.HostReport]]:
    modules = [
        spvkit.load(Path(__file__).parent / f"quad.{one}.spvasm") for one in ("vert", "frag")
    ]
    reports = webgpu.legalize_pipeline(modules, webgpu.Options(flip_y=True))
    return modules, [report.host for report in reports if report.host]


def make_resource(device: wgpu.GPUDevice, resource: webgpu.Resource) -> Any:
    data = VULKAN_DATA[resource.old]
    if resource.kind == "buffer":
        return {"buffer": device.create_buffer_with_data(data=data, usage="UNIFORM")}
    if resource.kind == "sampler":
        return device.create_sampler(address_mode_u="repeat", address_mode_v="repeat")
    usage = "TEXTURE_BINDING|COPY_DST"
    texture = device.create_texture(size=(4, 4, 1), format="rgba8unorm", usage=usage)
    device.queue.write_texture({"texture": texture}, data, {"bytes_per_row": 16}, (4, 4, 1))
    return texture.create_view()


def render(codes: list[str] | list[bytes], reports: list[webgpu.HostReport]) -> np.ndarray:
    device = wgpu.gpu.request_adapter_sync().request_device_sync()
    [entries] = webgpu.bind_group_layouts(*reports)
    layout = device.create_bind_group_layout(entries=entries)
    resources = {one.new[1]: one for report in reports for one in report.resources}
    bound = [
        {"binding": at, "resource": make_resource(device, one)} for at, one in resources.items()
    ]
    vertex, fragment = (device.create_shader_module(code=code) for code in codes)
    pipeline = device.create_render_pipeline(
        layout=device.create_pipeline_layout(bind_group_layouts=[layout]),
        vertex={"module": vertex, "entry_point": "main"},
        fragment={"module": fragment, "entry_point": "main", "targets": [{"format": "rgba8unorm"}]},
    )
    extent = SIZE, SIZE, 1
    target = device.create_texture(
        size=extent, format="rgba8unorm", usage="RENDER_ATTACHMENT|COPY_SRC"
    )
    encoder = device.create_command_encoder()
    attachment = {"view": target.create_view(), "load_op": "clear", "store_op": "store"}
    drawing = encoder.begin_render_pass(color_attachments=[attachment])
    drawing.set_pipeline(pipeline)
    drawing.set_bind_group(0, device.create_bind_group(layout=layout, entries=bound))
    drawing.draw(3)
    drawing.end()
    device.queue.submit([encoder.finish()])
    pixels = device.queue.read_texture({"texture": target}, {"bytes_per_row": 4 * SIZE}, extent)
    return np.frombuffer(pixels, np.uint8).reshape(SIZE, SIZE, 4)


def calculate() -> np.ndarray:
    """The picture that Vulkan would draw, where Y = -1 is the top row."""
    centers = (np.arange(SIZE) + 0.5) / SIZE * 2 - 1
    positions = np.stack(np.meshgrid(centers, centers), axis=-1)
    u, v = np.moveaxis(
        np.floor((positions @ TRANSFORM.T * SCALE + SHIFT) * 4).astype(int) % 4, -1, 0
    )
    return COLORS[v, u] * TINT * (MASK[u, v, :1] / 255)


def main() -> None:
    modules, reports = translate()
    forms = {"SPIR-V": list(map(bytes, modules)), "WGSL": list(map(spvkit.to_wgsl, modules))}
    for form, codes in forms.items():
        if (error := np.abs(render(codes, reports) - calculate()).max()) > 1:
            sys.exit(f"{form}: a pixel is off by {error:.0f} of 255")
        print(f"{form}: all {SIZE * SIZE} pixels match")


if __name__ == "__main__":
    main()
