"""`verify`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from spvkit import _files
from spvkit._reading import load
from spvkit._runnable import require_runnable
from spvkit._verifying.binding import HostMapping
from spvkit._verifying.comparison import Comparison, Settings, Version
from spvkit._verifying.verdict import Concluded, Verification, different, not_verified
from spvkit.errors import CheckError, Diagnostic, Error, _unknown_name, _usage_error
from spvkit.gpu import _group_counts
from spvkit.ir import EntryPoint, Module
from spvkit.passes._manager import run
from spvkit.rewrite import counted
from spvkit.webgpu.passes import FreezeSpecConstants, SetSpecConstants
from spvkit.webgpu.passes.specialization.values import by_spec_id

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

    from spvkit.webgpu import HostReport

_COMPUTE = "GLCompute"
_WORST_FIRST = ("different", "not-verified", "verified")


def verify(
    before: Module | _files.StrPath | ReadableBuffer,
    after: Module | _files.StrPath | ReadableBuffer,
    *,
    host: HostReport | Mapping[str, Any] | None = None,
    entry_point: str | None = None,
    seed: int = 0,
    rounds: int = 6,
    groups: int | Sequence[int] | None = None,
    timeout: float = 10.0,
    device: str | None = None,
) -> Verification:
    """Run both versions of a compute shader on the same seeded inputs, and compare their buffers.

    They run in a child process, each time for at most `timeout` seconds. `host` is what the
    `webgpu` target reported, if that made `after`. `device` is part of a device's name.
    """
    if not isinstance(device, str | None):
        raise TypeError(f"device takes part of a device's name, not {device!r}")
    if not (host is None or isinstance(host, Mapping) or hasattr(host, "resources")):
        raise TypeError(f"host takes a report's `host`, not {type(host).__name__}")
    if not (rounds >= 1 and timeout > 0):
        raise _usage_error("rounds and timeout must be more than 0")
    counts = None if groups is None else _group_counts(groups)
    if counts and 0 in counts:
        raise _usage_error("each count of groups must be more than 0")
    mapping = HostMapping()
    if host is not None:
        mapping = HostMapping.read(host if isinstance(host, Mapping) else host.to_json())
    settings = Settings(mapping, seed, rounds, counts, timeout, device)
    old, new = (one.copy() if isinstance(one, Module) else load(one) for one in (before, after))
    entries = [one for one in old.entry_points if entry_point in (None, one.name)]
    if entry_point is not None and not entries:
        raise _unknown_name("entry point", entry_point, (one.name for one in old.entry_points))
    if not entries:
        return not_verified("stage", "the original has no entry point").verification
    return _combined([_verify_entry(entry, new, settings) for entry in entries])


def _combined(results: Sequence[Verification]) -> Verification:
    worst = min(results, key=lambda result: _WORST_FIRST.index(result.status))
    if len(results) == 1:
        return worst
    if not worst:
        return replace(worst, message=f"in {worst.entry_point!r}: {worst.message}")
    message = "; ".join(f"in {one.entry_point!r}: {one.message}" for one in results)
    return replace(worst, message=message, entry_point=None, rounds=sum(r.rounds for r in results))


def _verify_entry(entry: EntryPoint, after: Module, settings: Settings) -> Verification:
    comparison = None
    try:
        comparison = Comparison(*_versions(entry, after, settings.mapping), settings)
        comparison.run()
        message = f"both write the same in {counted(comparison.agreed, 'round')}"
        if comparison.skipped:
            reason = comparison.skipped[0].verification.message
            message += f" of {settings.rounds}; in others, {reason}"
        result = Verification(status="verified", code="same-results", message=message)
    except Concluded as concluded:
        result = concluded.verification
    except Error as error:
        message = f"its inputs cannot be worked out: {error.diagnostics[0].message}"
        result = not_verified("unsupported-resource", message).verification
    return replace(result, entry_point=entry.name, rounds=comparison.agreed if comparison else 0)


def _versions(entry: EntryPoint, after: Module, mapping: HostMapping) -> tuple[Version, Version]:
    before, stage = entry.module, entry.execution_model
    if stage != _COMPUTE:
        raise not_verified("stage", f"it is a {stage} shader, and only compute shaders can be run")
    if fault := _first_fault(before):
        message = f"a driver cannot run the original, which is invalid: {fault.message}"
        raise not_verified("original-invalid", message)
    if any(type.storage_class == "PhysicalStorageBuffer" for type in before.types):
        raise not_verified("unsupported-resource", "it uses buffer addresses")
    original = _version(before, entry.name, mapping)
    if fault := _first_fault(after):
        raise different("rewrite-invalid", f"the rewrite is invalid: {fault.message}")
    return original, _version(after, entry.name, HostMapping())


def _first_fault(module: Module) -> Diagnostic | None:
    try:
        require_runnable(module)
    except CheckError as error:
        return error.diagnostics[0]
    return None


def _version(module: Module, name: str, mapping: HostMapping) -> Version:
    # The probes and the inputs need arrays whose lengths are plain constants.
    fixed = module.copy()
    defaults = {str(spec_id): value for spec_id, value in mapping.constants.items()}
    run(fixed, SetSpecConstants(defaults), FreezeSpecConstants())
    for entry in fixed.entry_points:
        if (entry.name, entry.execution_model) == (name, _COMPUTE):
            return Version(module.to_bytes(), frozenset(by_spec_id(module)), entry)
    raise different("interface", f"the rewrite has no compute entry point {name!r}")
