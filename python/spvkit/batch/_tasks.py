"""What travels between the parent and its workers."""

from __future__ import annotations

import io
import pickle
from collections.abc import Iterable, Sequence
from dataclasses import is_dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

from spvkit._guards import is_ours
from spvkit._running import PassReport
from spvkit.batch._results import Result
from spvkit.errors import Diagnostic

if TYPE_CHECKING:
    from spvkit._verifying import Verification
    from spvkit.passes import Pass
    from spvkit.webgpu import HostReport, Options

Status: TypeAlias = Literal["unchanged", "changed", "failed"]


class Settings(NamedTuple):
    """All that decides an output, besides the input and its WebGPU options."""

    target: str
    emit: str | None
    """`None` keeps each input's own form."""
    validate: bool
    version: int | None
    """The minor SPIR-V version for assembly."""
    passes: tuple[Pass, ...]
    """Those that run before the target's."""
    verify: bool


class Task(NamedTuple):
    data: bytes
    options: Options | None
    recipe: bytes
    """Equal for tasks that have equal outcomes."""
    output: str | None
    overwrites: bool

    def __reduce__(self) -> tuple[object, ...]:
        # The default takes twice as long, for every file.
        return Task, (*self,)


class Outcome(NamedTuple):
    """What any input with the same recipe comes to. It names no file."""

    status: Status
    details: bytes
    """The rest of a `Result`, pickled, since the parent often has no need to look."""
    digest: bytes = b""
    data: bytes | None = None
    """The output, until it has been written."""

    def __reduce__(self) -> tuple[object, ...]:
        return Outcome, (*self,)

    def result(self, path: str, output: str | None, resumed: bool = False) -> Result:
        passes, diagnostics, host, verification = pickle.loads(self.details)
        return Result(
            input=path,
            output=output,
            status=self.status,
            passes=tuple(
                [
                    PassReport(name=name, changed=changed, notes=notes)
                    for name, changed, notes in passes
                ]
            ),
            diagnostics=tuple([replace(one, file=one.file or path) for one in diagnostics]),
            host=host,
            data=self.data,
            resumed=resumed,
            verification=verification,
        )


def failure(*diagnostics: Diagnostic) -> Outcome:
    return Outcome("failed", details((), diagnostics))


def details(
    passes: Iterable[PassReport],
    diagnostics: Sequence[Diagnostic],
    host: HostReport | None = None,
    verification: Verification | None = None,
) -> bytes:
    reports = [(one.name, one.changed, one.notes) for one in passes]
    return pickle.dumps((reports, diagnostics, host, verification))


@lru_cache(maxsize=64)
def reused(stored: bytes, is_in_place: bool) -> bytes | None:
    """Return the details for an earlier run's output, or `None` if it is better made again.

    In place it never is, since the input is gone.
    """
    try:
        _, _, _, verification = _DataOnly(io.BytesIO(stored)).load()
        # A driver may have been installed since.
        is_stale = verification is not None and verification.code == "no-vulkan"
    except Exception:
        return details((), ()) if is_in_place else None
    return None if is_stale and not is_in_place else stored


class _DataOnly(pickle.Unpickler):
    """A cache may have come from another machine, and must not be able to run code."""

    def find_class(self, module: str, name: str) -> Any:
        if is_ours(module) and "." not in name:
            found = super().find_class(module, name)
            if isinstance(found, type) and is_dataclass(found) and is_ours(found.__module__):
                return found
        raise pickle.UnpicklingError(f"{module}.{name} is not spvkit's data")
