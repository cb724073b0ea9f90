"""Runs the WGSL writer on a module that the target's passes have prepared."""

from __future__ import annotations

from spvkit import _native
from spvkit.errors import RefusalError
from spvkit.ir import Module
from spvkit.passes import DirectVariableAccess
from spvkit.webgpu._options import Options

_WITHOUT_POINTER_ARGUMENTS = DirectVariableAccess(
    function=True, private=True, input=True, output=True
)


def write(module: Module, options: Options, *, may_restrict_buffers: bool = False) -> _native.Wgsl:
    def attempt(module: Module) -> _native.Wgsl:
        return _native.write_wgsl(
            module._handle,
            line_comments=options.line_comments,
            minify=options.minify,
            may_restrict_buffers=may_restrict_buffers,
        )

    try:
        return attempt(module)
    except RefusalError as error:
        if error.diagnostics[0].code != "pointer-argument":
            raise
    # Few modules have a pointer argument that WGSL forbids, and the others keep their functions.
    copy = module.copy()
    _WITHOUT_POINTER_ARGUMENTS.apply(copy)
    return attempt(copy)
