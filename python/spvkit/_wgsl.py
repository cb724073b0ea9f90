"""WebGPU's verdict on a module, and its WGSL, both from naga."""

from __future__ import annotations

from spvkit import _native
from spvkit._checking import verify
from spvkit.ir import Module


def to_wgsl(module: Module) -> str:
    """Return the module as WGSL that wgpu accepts with standard WebGPU features.

    It repairs nothing, and naga misreads some valid SPIR-V, so legalize the module for the
    `webgpu` target first. A specialization constant becomes an `override` with its `SpecId` as
    `@id`. An entry point keeps its name unless WGSL forbids that.
    """
    verify(module)
    return _native.to_wgsl(module._handle)[0]


def validate(module: Module) -> list[str]:
    """Raise unless wgpu compiles the module as SPIR-V, with standard WebGPU features.

    Return those among them that the host must ask for, such as `shader-f16`.
    """
    verify(module)
    return _native.validate_for_webgpu(module._handle)


def entry_point_names(module: Module) -> list[tuple[str, str]]:
    """Return each entry point's name in SPIR-V and in WGSL. Raises as `to_wgsl` does."""
    verify(module)
    return _native.to_wgsl(module._handle)[1]
