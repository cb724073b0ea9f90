"""WGSL, from naga."""

from __future__ import annotations

import warnings

from spvkit import _native
from spvkit._checking import verify
from spvkit._guards import handle_of
from spvkit.errors import Diagnostic, RefusalError
from spvkit.ir import Module
from spvkit.targets import legalize

_HINT = 'call legalize(module, "webgpu") first, and read its report'


def to_wgsl(module: Module) -> str:
    """Return WGSL that computes what the module does, and that wgpu accepts.

    The module should have been legalized for `webgpu`. Any other is refused, unless naga takes it
    and its bindings and constants can stay; each difference in behaviour is then a warning. A
    specialization constant becomes an `override` with its `SpecId` as `@id`.
    """
    with _native.Transaction(handle_of(module)):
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
    report = legalize(copy, "webgpu", options=Options(wgsl_only=True))
    host = report.host
    assert host is not None
    is_moved = any(resource.new != resource.old for resource in host.resources)
    if is_moved or any(constant.frozen for constant in host.constants):
        message = "WebGPU needs other bindings or constants than this module has"
        raise RefusalError(Diagnostic(code="not-legalized", message=message, hint=_HINT))
    # A difference that no change brought about is one of reading SPIR-V, which WGSL is spared.
    differences = set(host.differences)
    for note in (note for one in report if one.changed for note in one.notes):
        if note in differences:
            warnings.warn(f"{note.message} [{note.code}]", stacklevel=3)
    return copy
