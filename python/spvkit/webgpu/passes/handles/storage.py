"""The format and the access of storage images, both of which WebGPU needs in the shader."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from spvkit.ir import Function, Instruction, Module
from spvkit.rewrite import Pass, option, refusal, setting_for, walk
from spvkit.webgpu.passes.handles.images import Image
from spvkit.webgpu.passes.handles.uses import Resource, textures
from spvkit.webgpu.refusals import inexpressible, missing_setting

# Those that standard WebGPU can store to, with SPIR-V's name for each.
_FORMATS = {
    "rgba8unorm": "Rgba8",
    "rgba8snorm": "Rgba8Snorm",
    "rgba8uint": "Rgba8ui",
    "rgba8sint": "Rgba8i",
    **{
        f"{channels}{kind}": f"{channels.capitalize()}{suffix}"
        for channels in ("rgba16", "r32", "rg32", "rgba32")
        for kind, suffix in (("float", "f"), ("uint", "ui"), ("sint", "i"))
    },
}
FORMAT_NAMES = {spelling: name for name, spelling in _FORMATS.items()}


@dataclass(frozen=True)
class SetImageFormats(Pass):
    """Give each storage image a format that WebGPU has."""

    image_formats: Mapping[str, str] = option(
        {}, "the format of each image that states none, by its name or as set.binding"
    )

    wakes_on = ("OpTypeImage",)

    def apply(self, module: Module) -> None:
        for variable, image in textures(module, _is_unfit):
            resource = Resource(variable)
            if not resource.uses:
                resource.prune()
                module.prune(variable)
            elif image.multisampled:
                raise inexpressible(variable, "multisampled storage images")
            else:
                format = self._format(variable, image)
                if format.startswith("Rg32"):
                    module.require_capability("StorageImageExtendedFormats")
                resource.set_image(image._replace(format=format))

    def _format(self, variable: Instruction, image: Image) -> str:
        fitting = [name for name in _FORMATS if _fits(name, image)]
        hint = f"the formats for its texel type are {', '.join(fitting)}" if fitting else None
        if image.format != "Unknown" or not fitting:
            feature = f"storage images of the format {image.format}"
            if image.format in FORMAT_NAMES or not fitting:
                feature += f" with texels of the type %{image.texel.id}"
            raise inexpressible(variable, feature, hint)
        name = setting_for(variable, self.image_formats)
        if name is None:
            raise missing_setting(variable, "the format", "image_formats", f'"{fitting[0]}"')
        if name not in fitting:
            message = f"WebGPU has no storage format {name} that suits %{variable.id}"
            raise refusal(variable, "wrong-setting", message, hint)
        return _FORMATS[name]


def _fits(name: str, image: Image) -> bool:
    signed = {"uint": False, "sint": True}.get(name[-4:])
    return image.texel.width == 32 and image.texel.signed == signed


def _is_unfit(image: Image) -> bool:
    name = FORMAT_NAMES.get(image.format)
    return image.is_storage and (name is None or not _fits(name, image) or image.multisampled != 0)


@dataclass(frozen=True)
class InferImageAccess(Pass):
    """Mark each storage image as read-only or write-only, if that is how it is used."""

    wakes_on = ("OpTypeImage",)

    def apply(self, module: Module) -> None:
        images = textures(module, lambda image: image.is_storage)
        in_vertex_stage = _vertex_functions(module) if images else set()
        for variable, image in images:
            users = [use.instruction for use in Resource(variable).uses]
            writes = [user for user in users if user.opcode == "OpImageWrite"]
            is_read = any(user.opcode.endswith("Read") for user in users)
            for write in writes:
                if write.function in in_vertex_stage:
                    raise inexpressible(write, "writes to an image from a vertex shader")
            if writes and is_read and not image.format.startswith("R32"):
                name = FORMAT_NAMES.get(image.format, image.format)
                hint = "only r32float, r32uint and r32sint allow both: read from a second image"
                raise inexpressible(writes[0], f"reading and writing one {name} image", hint)
            # One that is only measured counts as read, which every stage allows.
            _set(variable, "NonWritable", not writes)
            _set(variable, "NonReadable", bool(writes) and not is_read)


def _set(variable: Instruction, decoration: str, is_wanted: bool) -> None:
    (variable.decorate if is_wanted else variable.undecorate)(decoration)


def _vertex_functions(module: Module) -> set[Function]:
    entries = [entry for entry in module.entry_points if entry.execution_model == "Vertex"]
    return set(walk([entry.function for entry in entries], lambda function: function.callees))
