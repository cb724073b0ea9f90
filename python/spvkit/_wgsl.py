"""WGSL, from naga."""

from __future__ import annotations

from spvkit import _native
from spvkit._checking import verify
from spvkit.errors import Diagnostic, RefusalError
from spvkit.ir import Module
from spvkit.targets import legalize

_HINT = 'call legalize(module, "webgpu") first, and read its report'


def to_wgsl(module: Module) -> str:
    """Return WGSL that computes what the module does, and that wgpu accepts.

    The module should have been legalized for `webgpu`. Any other is refused, unless naga takes it
    and the host need not be told of any change. A specialization constant becomes an `override`
    with its `SpecId` as `@id`.
    """
    with module.transaction():
        if module._webgpu_revision != module._handle.revision():
            module = _read_rightly(module)
        return write(module)


def validate(module: Module, *, wgsl_only: bool = False) -> _native.Reflection:
    """Raise unless wgpu compiles the module with standard features: as SPIR-V, or else WGSL."""
    verify(module)
    return _native.validate_for_webgpu(module._handle, wgsl_only)


def write(module: Module) -> str:
    """Return naga's WGSL for the module as it is."""
    verify(module)
    return _native.to_wgsl(module._handle)


def _read_rightly(module: Module) -> Module:
    """Return a copy without what naga would take and then misread."""
    verify(module)
    _native.reflect_for_webgpu(module._handle)
    from spvkit.webgpu import Options

    copy = module.copy()
    host = legalize(copy, "webgpu", options=Options(wgsl_only=True)).host
    assert host is not None
    is_moved = any(resource.new != resource.old for resource in host.resources)
    if is_moved or any(constant.frozen for constant in host.constants):
        message = "WebGPU needs other bindings or constants than this module has"
        raise RefusalError(Diagnostic(code="not-legalized", message=message, hint=_HINT))
    return copy
