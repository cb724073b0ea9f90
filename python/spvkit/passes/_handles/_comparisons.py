from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from spvkit.errors import Diagnostic, RefusalError
from spvkit.ir import Instruction, Module
from spvkit.passes._base import Pass
from spvkit.passes._handles import _uses
from spvkit.passes._handles._images import QUERIES, Image, image_types
from spvkit.passes._handles._writer import difference, type_of
from spvkit.passes._host import Derived

_COMPARISONS = tuple(opcode for opcode in _uses.IMAGE_USES if "Dref" in opcode)


@dataclass(frozen=True)
class SeparateComparisons(Pass):
    """Give depth comparisons textures and samplers of their own, and only those a depth type."""

    def apply(self, module: Module) -> list[Diagnostic]:
        comparisons = module.find(*_COMPARISONS)
        if not comparisons and all(image.depth != 1 for image in image_types(module)):
            return []
        compared = {path.variable for one in comparisons for path in _uses.image_use(one).paths}
        depths = {variable for variable, _ in _uses.textures(module, lambda one: one.depth == 1)}
        notes: list[Diagnostic] = []
        plain = []
        for variable in _uses.resources(module):
            if variable in compared or variable in depths:
                resource = _uses.Resource(variable)
                is_plain = any(map(_is_plain, resource.uses))
                if is_plain and variable in compared:
                    notes += _separate(resource)
                    resource = _uses.Resource(variable)
                if (leaf := _uses.leaf_of(variable)).kind != "Sampler":
                    image, depth = Image.of(leaf), int(variable in compared and not is_plain)
                    if (image.depth == 1) != depth:
                        resource.set_image(image._replace(depth=depth))
                    plain += [variable] if resource.uses and not (depth or image.is_storage) else []
        _uses.forget_images(module, lambda image: image.depth == 1 and image.is_storage)
        return [*notes, *map(_read_as_colour, plain)]


def _is_plain(use: _uses.Use) -> bool:
    """A query suits either kind."""
    return use.instruction.opcode not in (*_COMPARISONS, *QUERIES)


def _separate(resource: _uses.Resource) -> Iterator[Derived]:
    variable = resource.variable
    leaf = _uses.leaf_of(variable)
    if leaf.kind == "SampledImage":
        message = f"%{variable.id} is a combined image-sampler, used with and without comparison"
        hint = "run split-combined-samplers first"
        raise RefusalError(variable.diagnostic("combined-sampler", message, hint))
    pointer = type_of(variable)
    if leaf.kind == "Image":
        pointer = _uses.pointer_like(variable, Image.of(leaf)._replace(depth=1).type)
    twin = _uses.derive(variable, pointer, "comparison")
    for use in resource.uses:
        if use.instruction.opcode in _COMPARISONS:
            use.moved(variable, twin).bind()
    resource.prune()
    message = f"made a copy of {variable.name or f'%{variable.id}'} for comparisons"
    yield Derived(message=message, variable=twin.id or 0, origin=variable.id, part="comparison")


def _read_as_colour(variable: Instruction) -> Diagnostic:
    message = (
        f"%{variable.id} is read without comparison: bind a texture of a depth format to it as"
        " unfilterable-float, with a sampler that does not filter"
    )
    return difference(variable, "depth-as-float", message)
