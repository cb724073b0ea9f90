"""Runs a target's passes, and checks the result."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spvkit import _checking
from spvkit._running import Report, run_atomically
from spvkit.errors import _unknown_name
from spvkit.ir import Module
from spvkit.targets import _vulkan

if TYPE_CHECKING:
    from spvkit.webgpu import Options

TARGETS = ("vulkan", *_vulkan.VERSIONS, "webgpu")


def legalize(
    module: Module,
    target: str = "vulkan",
    *,
    validate: bool = False,
    options: Options | None = None,
) -> Report:
    """Repair a module in place for a target, or raise and leave it as it was.

    The result passes `check`, and with `validate` also `spirv-val`, which must be on PATH.
    """
    require_target(target)
    validator = _checking.find_validator() if validate else None
    if target == "webgpu":
        from spvkit.targets import _webgpu

        return _webgpu.legalize(module, options, validator)
    environment = _vulkan.environment(module, target)
    return run_atomically(
        module, _vulkan.PASSES, lambda: _checking.verify(module, environment, validator)
    )


def require_target(target: str) -> None:
    if target not in TARGETS:
        raise _unknown_name("target", target, TARGETS)


def default_version(target: str) -> int | None:
    """Return the minor version for assembly that states none, if the usual one is too high."""
    return 0 if _vulkan.VERSIONS.get(target) == 0 else None
