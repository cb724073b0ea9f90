"""Where naga rejects a capability or an extension, finds an instruction that needs it."""

from __future__ import annotations

from dataclasses import replace

from spvkit import _native
from spvkit.errors import Diagnostic, RefusalError
from spvkit.ir import Instruction, Module
from spvkit.webgpu.refusals import NO_CURE_HINT


def raise_if_for_a_capability(module: Module, error: RefusalError) -> None:
    if _blamed_declaration(module, error.diagnostics[0]):
        raise _refusal(module.copy(), error.diagnostics[0]) from None


def _refusal(module: Module, first: Diagnostic) -> RefusalError:
    """Without the declarations, naga reads on until it meets what they were for."""
    names: dict[str, list[str]] = {}
    blame: Diagnostic | None = first
    while blame and (declaration := _blamed_declaration(module, blame)):
        names.setdefault(declaration.opcode[2:].lower(), []).append(str(declaration.operands[0]))
        declaration.erase()
        blame = _complaint(module)
    kind, found = next(iter(names.items()))
    message = f"WebGPU cannot express what needs the {kind} {' or '.join(found)}"
    if blame is None or blame.code != "webgpu-unsupported" or not blame.instruction:
        blame = first
    return RefusalError(
        replace(blame, code="webgpu-inexpressible", message=message, hint=NO_CURE_HINT)
    )


def _blamed_declaration(module: Module, blame: Diagnostic) -> Instruction | None:
    declarations = module.find("OpCapability", "OpExtension")
    return next((one for one in declarations if str(one) == blame.instruction), None)


def _complaint(module: Module) -> Diagnostic | None:
    try:
        _native.validate_unbound(module._handle)
    except RefusalError as error:
        return error.diagnostics[0]
    return None
