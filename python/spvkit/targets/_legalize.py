"""Runs a target's passes, and checks the result."""

from __future__ import annotations

from typing import TYPE_CHECKING

import spvkit
from spvkit import _checking, _guards, _native
from spvkit._running import Program, Report
from spvkit.errors import _unknown_name, _usage_error
from spvkit.ir import Module
from spvkit.targets import _vulkan

if TYPE_CHECKING:
    from spvkit.webgpu import Options

TARGETS = ("vulkan", *_vulkan.VERSIONS, "webgpu")

_FOR_VULKAN = Program(_vulkan.PASSES, is_target=True)


def legalize(
    module: Module,
    target: str = "vulkan",
    *,
    validate: bool = False,
    options: Options | None = None,
) -> Report:
    """Repair a module in place for a target, or raise and leave it as it was.

    The result passes `check`, and with `validate` also `spirv-val`, which must be on PATH.
    For `webgpu`, which takes `options`, the report's `host` says how to bind and run it.
    """
    handle = _guards.handle_of(module)
    require_target(target, options)
    if target == "webgpu":
        return spvkit.webgpu.legalize_pipeline([module], options, validate=validate)[0]
    validator = _checking.find_validator() if validate else None
    environment = _vulkan.environment(module, target)
    with _native.Transaction(handle):
        report = _FOR_VULKAN.apply(module)
        _checking.verify(module, environment, validator)
    return report


def require_target(target: str, options: Options | None) -> None:
    if target not in TARGETS:
        raise _unknown_name("target", target, TARGETS)
    if options is not None and target != "webgpu":
        raise _usage_error(f"the target {target} takes no options")


def default_version(target: str) -> int | None:
    """Return the minor version for assembly that states none, if the usual one is too high."""
    return 0 if _vulkan.VERSIONS.get(target) == 0 else None
