"""The `webgpu` target's options, and what it tells the host."""

from spvkit.webgpu._options import Options

__all__ = ["Options"]
