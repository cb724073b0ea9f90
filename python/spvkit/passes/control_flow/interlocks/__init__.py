"""The pass `place-interlocks`."""

from __future__ import annotations

from dataclasses import dataclass

from spvkit.errors import Diagnostic
from spvkit.ir import Module
from spvkit.passes.control_flow.interlocks import modes, placing
from spvkit.rewrite import Pass, interlock_use


@dataclass(frozen=True)
class PlaceInterlocks(Pass):
    """Make each interlocked fragment shader run exactly one begin and then one end."""

    takes_any_module = True

    wakes_on = (
        "OpBeginInvocationInterlockEXT",
        "OpEndInvocationInterlockEXT",
        *(f"ExecutionMode.{name}" for name in modes.MODES),
    )

    def apply(self, module: Module) -> list[Diagnostic]:
        survey = interlock_use(module)
        if survey is None:
            return []
        notes = [] if survey.is_sound else list(placing.repair(module, survey))
        return [*notes, *modes.declare_requirements(module)]
