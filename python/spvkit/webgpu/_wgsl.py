"""WGSL, from naga."""

from __future__ import annotations

import warnings

from spvkit import _native
from spvkit._checking import require_valid
from spvkit._guards import handle_of
from spvkit.errors import Diagnostic, RefusalError
from spvkit.ir import Module
from spvkit.webgpu import _stored_report, naga
from spvkit.webgpu._options import Options
from spvkit.webgpu._target import WebGPU
from spvkit.webgpu.facts import Legalized

_HINT = 'call legalize(module, "webgpu") first, and read its report'


def to_wgsl(module: Module) -> str:
    """Return WGSL that computes what the module does, and that wgpu accepts.

    The module should have been legalized for `webgpu`. Any other is refused, unless naga takes it
    and its bindings and constants can stay; each difference in behaviour is then a warning. A
    specialization constant becomes an `override` with its `SpecId` as `@id`.
    """
    with _native.Transaction(handle_of(module)):
        if not any(one.revision == module._handle.revision() for one, _ in module.facts(Legalized)):
            module = _read_rightly(module)
        return naga.write(module)


def _read_rightly(module: Module) -> Module:
    """Return a copy without what naga would take and then misread."""
    require_valid(module)
    _native.validate_unbound(module._handle)

    # The copy has no facts, so its report is of what happens to it now.
    copy = Module(module._handle.copy())
    _stored_report.erase(copy)
    report = WebGPU(Options(wgsl_only=True)).legalize(copy, validate=False)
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
