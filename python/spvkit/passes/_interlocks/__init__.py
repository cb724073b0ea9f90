"""The pass `place-interlocks`."""

from __future__ import annotations

from dataclasses import dataclass

from spvkit.errors import Diagnostic
from spvkit.ir import Module
from spvkit.ir._interlocks import survey_interlocks
from spvkit.passes._base import Pass, when, where


@dataclass(frozen=True)
class PlaceInterlocks(Pass):
    """Make each interlocked fragment shader run exactly one begin and then one end."""

    _takes_any_module = True

    _trigger = when("OpBeginInvocationInterlockEXT", "OpEndInvocationInterlockEXT") | where(
        lambda form: "Interlock" in form.operands[1], "OpExecutionMode"
    )

    def apply(self, module: Module) -> list[Diagnostic]:
        survey = survey_interlocks(module)
        if survey is None:
            return []
        from spvkit.passes._interlocks import modes, placing

        notes = [] if survey.is_sound else list(placing.repair(module, survey))
        return [*notes, *modes.declare_requirements(module)]
