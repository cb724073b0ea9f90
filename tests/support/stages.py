"""Shaders on their way through the passes of the `webgpu` target."""

import spvkit
from spvkit.webgpu import Options
from support import oracles


def glsl(source, stage="comp", *flags):
    return oracles.glslang(f"#version 460\n{source}", *flags, stage=stage)


def legalize(module, **options):
    """Legalize in place, and return the notes."""
    report = spvkit.legalize(module, target="webgpu", options=Options(**options))
    return [note for one in report for note in one.notes]


def forms(module):
    """A legal module as SPIR-V, and as WGSL."""
    return bytes(module), spvkit.to_wgsl(module)


def edited(module, *replacements):
    """A copy with pieces of its assembly replaced, each given as a pair."""
    text = module.disassemble(indent=False)
    for old, new in replacements:
        assert old in text, text
        text = text.replace(old, new, 1)
    return spvkit.assemble(text, env="vulkan1.1")


def codes(notes):
    return [note.code for note in notes]
