"""Debug information that naga cannot read."""

from __future__ import annotations

from collections.abc import Iterable

from spvkit.errors import Diagnostic
from spvkit.ir import Instruction, Module
from spvkit.passes._base import OptionlessPass, when, where
from spvkit.passes._notes import difference

_DEBUG_SETS = ("NonSemantic.", "DebugInfo", "OpenCL.DebugInfo.")


class StripNonSemantic(OptionlessPass):
    """Remove non-semantic instructions and spare imports, and keep the names."""

    _trigger = when("OpNop", "OpSourceContinued", "Several.OpExtInstImport") | where(
        lambda form: form.operands[0] != "GLSL.std.450", "OpExtInstImport"
    )

    def apply(self, module: Module) -> Iterable[Diagnostic]:
        doomed = list(module.find("OpNop", "OpSourceContinued"))
        notes: list[Diagnostic] = []
        kept: dict[str, Instruction] = {}
        for imported in module.find("OpExtInstImport"):
            name = str(imported.operands[0])
            if name.startswith(_DEBUG_SETS):
                users = imported.users
                doomed += [imported, *users]
                if users and name == "NonSemantic.DebugPrintf":
                    message = "WebGPU has no DebugPrintf, so nothing is printed"
                    notes.append(difference(users[0], "debug-printf", message))
            elif name in kept:
                for user in imported.users:
                    user.set_operand(0, kept[name])
                doomed.append(imported)
            elif name == "GLSL.std.450" or imported.users:
                kept[name] = imported
            else:
                doomed.append(imported)
        module.erase(*doomed)
        return notes


class StripLines(OptionlessPass):
    """Remove all line information, if some of it stands where naga takes none."""

    _trigger = when("OpLine", "OpNoLine")

    def apply(self, module: Module) -> None:
        lines = module.find("OpLine", "OpNoLine")
        if any(line.block is None or line.opcode == "OpNoLine" for line in lines):
            module.erase(*lines)
