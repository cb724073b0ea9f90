"""What a comparison comes to."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Literal

from spvkit.errors import Diagnostic

FORMAT_VERSION = 1
"""Of `verify --json`."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Verification:
    """Whether two modules compute the same. It is true only if they were seen to."""

    status: Literal["verified", "different", "not-verified"]
    code: str
    """A stable name for the reason."""
    message: str
    hint: str | None = None
    entry_point: str | None = None
    member: str | None = None
    """The first that differs, such as `data.lights[2].colour[1]`."""
    rounds: int = 0
    """On how many inputs the two agreed."""

    def __bool__(self) -> bool:
        return self.status == "verified"

    def __str__(self) -> str:
        return f"{self.status.replace('-', ' ')}: {self._diagnostic()}"

    def to_json(self) -> dict[str, object]:
        return asdict(self)

    def _diagnostic(self) -> Diagnostic:
        return Diagnostic(code=self.code, message=self.message, hint=self.hint)


class Concluded(Exception):
    """Ends a comparison early."""

    def __init__(self, verification: Verification) -> None:
        self.verification = verification


def not_verified(code: str, message: str, hint: str | None = None) -> Concluded:
    return Concluded(Verification(status="not-verified", code=code, message=message, hint=hint))


def different(
    code: str, message: str, hint: str | None = None, member: str | None = None
) -> Concluded:
    return Concluded(
        Verification(status="different", code=code, message=message, hint=hint, member=member)
    )
