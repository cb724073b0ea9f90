"""Repairs SPIR-V that the next tool would reject or misread, without changing what it computes."""

from importlib import import_module
from typing import TYPE_CHECKING

from spvkit import _native, passes
from spvkit._checking import check
from spvkit._reading import assemble, load
from spvkit._running import PassReport, Report, run
from spvkit._wgsl import to_wgsl
from spvkit.batch import Result, translate, translate_iter
from spvkit.errors import (
    CheckError,
    Diagnostic,
    Error,
    FileError,
    GpuError,
    GpuUnavailableError,
    InternalError,
    ParseError,
    RefusalError,
    StaleViewError,
    UsageError,
)
from spvkit.ir import Module
from spvkit.targets import legalize

if TYPE_CHECKING:
    from spvkit import build as build
    from spvkit import gpu as gpu
    from spvkit import webgpu as webgpu
    from spvkit._verifying import Verification, verify
else:

    def __getattr__(name: str) -> object:
        """Import the larger parts only when they are used."""
        if name in ("build", "gpu", "webgpu"):
            return import_module(f"spvkit.{name}")
        if name in ("Verification", "verify"):
            return getattr(import_module("spvkit._verifying"), name)
        raise AttributeError(f"module 'spvkit' has no attribute {name!r}")


__version__ = _native.VERSION

__all__ = [
    "CheckError",
    "Diagnostic",
    "Error",
    "FileError",
    "GpuError",
    "GpuUnavailableError",
    "InternalError",
    "Module",
    "ParseError",
    "PassReport",
    "RefusalError",
    "Report",
    "Result",
    "StaleViewError",
    "UsageError",
    "Verification",
    "assemble",
    "check",
    "legalize",
    "load",
    "passes",
    "run",
    "to_wgsl",
    "translate",
    "translate_iter",
    "verify",
]
