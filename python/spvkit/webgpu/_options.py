"""What only the user knows."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Options:
    """Settings of the `webgpu` target. A resource's key is `"set.binding"`, or its name."""

    flip_y: bool = False
    """Negate the Y of each vertex position, so that the picture stands as it did on Vulkan."""
    zero_host_values: bool = False
    """Take BaseVertex, BaseInstance, DrawIndex and ViewIndex to be 0."""
    approximate: bool = False
    """Allow rewrites that give nearly the same result."""
    constants: Mapping[str, bool | int | float] = field(default_factory=dict)
    """Values of specialization constants, by `SpecId` or by name."""
    image_formats: Mapping[str, str] = field(default_factory=dict)
    """WebGPU's name for the format of each storage image that states none."""
    array_lengths: Mapping[str, int] = field(default_factory=dict)
    """The length of each unsized descriptor array."""
    bindings: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    """The group and binding for each resource that is to have a chosen one, by its `key`."""
