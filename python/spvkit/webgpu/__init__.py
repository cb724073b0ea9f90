"""The `webgpu` target's options, and what it tells the host."""

from spvkit.webgpu._legalizing import legalize_pipeline
from spvkit.webgpu._options import Options
from spvkit.webgpu._report import (
    Constant,
    EntryPoint,
    HostReport,
    HostValue,
    Resource,
    bind_group_layouts,
)

__all__ = [
    "Constant",
    "EntryPoint",
    "HostReport",
    "HostValue",
    "Options",
    "Resource",
    "bind_group_layouts",
    "legalize_pipeline",
]
