"""spvkit's own rules, and `spirv-val` for the rest."""

from __future__ import annotations

import shutil
import subprocess
from collections.abc import Sequence

from spvkit import _native
from spvkit._guards import handle_of
from spvkit.errors import CheckError, Diagnostic, _usage_error
from spvkit.ir import Module


def check(module: Module) -> list[Diagnostic]:
    """Return the faults in ids, phis, pointers and control flow. It is no full validator."""
    return [Diagnostic(**fields) for fields in _native.check(handle_of(module))]


def require_valid(
    module: Module, env: str | None = None, validator: str | None = None, flags: Sequence[str] = ()
) -> None:
    """Raise unless the module passes `check`, and `spirv-val` too if its path is given."""
    if _native.check(module._handle):
        raise CheckError(*check(module))
    if validator:
        _validate(module, env or "spv{}.{}".format(*module.version), [validator, *flags])


def find_validator() -> str:
    if path := shutil.which("spirv-val"):
        return path
    raise _usage_error("validation needs spirv-val, which is not on PATH", "install SPIRV-Tools")


def _validate(module: Module, env: str, validator: Sequence[str]) -> None:
    command = [*validator, "--target-env", env, "-"]
    outcome = subprocess.run(command, input=module.to_bytes(), capture_output=True, check=False)
    if outcome.returncode != 0:
        said = " ".join((outcome.stderr + outcome.stdout).decode(errors="replace").split())
        reason = said.removeprefix("error: ") or f"it ended with status {outcome.returncode}"
        message = f"spirv-val rejects it for {env}: {reason}"
        raise CheckError(Diagnostic(code="spirv-val", message=message))
