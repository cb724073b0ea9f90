"""Runs the passes for textures on a fragment shader, and draws it on wgpu as a host would."""

import numpy as np

import spvkit
from spvkit.webgpu import Options
from spvkit.webgpu._passes import passes_for
from support import oracles, promises, webgpu

SIZE = 8
Y, X = np.mgrid[:SIZE, :SIZE]
EXTENSIONS = (
    "EXT_nonuniform_qualifier",
    "EXT_samplerless_texture_functions",
    "EXT_texture_shadow_lod",
    "ARB_sparse_texture2",
    "ARB_sparse_texture_clamp",
)


def shader(declarations, body, env="vulkan1.1"):
    """The body sets `color`, from the pixel `p` and its centre `uv`, which is from 0 to 1."""
    extensions = "".join(f"#extension GL_{name} : enable\n" for name in EXTENSIONS)
    source = f"""#version 460\n{extensions}
        layout(location = 0) out vec4 color;
        {declarations}
        void main() {{
            ivec2 p = ivec2(gl_FragCoord.xy);
            vec2 uv = gl_FragCoord.xy / {SIZE}.0;
            {body}
        }}"""
    return oracles.glslang(source, stage="frag", env=env)


def passes(**options):
    """Those of the target that concern textures, in its order."""
    wanted = (".handles.", ".pointers.", ".layer_counts.")
    listed = passes_for(Options(**options))
    return [one for one in listed if any(name in f"{type(one).__module__}." for name in wanted)]


def refusal(module, **options):
    return promises.refusal(module, *passes(**options))


def texels(seed, width=SIZE, height=SIZE, layers=1):
    """Random bytes for one level of an rgba8 texture."""
    return np.random.default_rng(seed).integers(0, 256, (layers, height, width, 4), np.uint8)


def mipmaps(seed, width=32, height=32):
    count = max(width, height).bit_length()
    return [texels(seed + n, max(width >> n, 1), max(height >> n, 1)) for n in range(count)]


class Lowered:
    """A module for WebGPU. `module` is the same after only the passes for textures.

    A key is the old binding, or a tuple of that, any element and the parts: `(0, 2, "sampler")`.
    """

    def __init__(self, module, env="vulkan1.1", **options):
        final = module.copy()
        promises.rewrite(module, *passes(**options), env=env)
        host = spvkit.legalize(final, target="webgpu", options=Options(**options)).host
        self.module = module
        self.differences = [note.code for note in host.differences]
        self.bindings = {_key(resource): resource for resource in host.resources}
        self.forms = bytes(final), spvkit.to_wgsl(final)

    def draw(self, resources):
        """Yield the pixels and what was written, from SPIR-V and from WGSL."""
        assert resources.keys() == self.bindings.keys()
        numbers = {key: reported.new[1] for key, reported in self.bindings.items()}
        bound = {numbers[key]: _as_reported(resources[key], self.bindings[key]) for key in numbers}
        for code in self.forms:
            pixels, written = webgpu.draw(code, bound, (SIZE, SIZE))
            yield pixels, {key: written.get(number) for key, number in numbers.items()}

    def assert_draws(self, resources, expected, tolerance=1e-5):
        for pixels, _ in self.draw(resources):
            np.testing.assert_allclose(
                pixels, np.broadcast_to(expected, pixels.shape), atol=tolerance
            )


def _key(resource):
    element = () if resource.element is None else (resource.element,)
    key = (resource.old[1], *element, *resource.key.split(":")[1:])
    return key if key[1:] else key[0]


def _as_reported(resource, reported):
    """The layout comes from the report, which may only be more lenient than the test expects."""
    lenient = {"float": "unfilterable-float", "storage": "read-only-storage"}
    for name, value in resource["layout"].items():
        assert reported.layout[name] in (value, lenient.get(value))
    return {**resource, "layout": dict(reported.layout)}
