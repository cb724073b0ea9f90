"""What became of one input."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from spvkit._running import PassReport
from spvkit.errors import Diagnostic

if TYPE_CHECKING:
    from spvkit.webgpu import HostReport

REPORT_VERSION = 1


@dataclass(frozen=True, slots=True)
class Result:
    input: str
    output: str | None
    """`None` if the input failed."""
    status: Literal["unchanged", "changed", "failed"]
    passes: tuple[PassReport, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()
    host: HostReport | None = None

    def to_json(self) -> dict[str, object]:
        """Return its line in a report."""
        return {
            "format_version": REPORT_VERSION,
            "input": self.input,
            "output": self.output,
            "status": self.status,
            "passes": [report.to_json() for report in self.passes],
            "diagnostics": [diagnostic.to_json() for diagnostic in self.diagnostics],
            "host": self.host and self.host.to_json(),
        }
