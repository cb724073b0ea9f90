"""Entry points that share a function or variables."""

from __future__ import annotations

from spvkit.ir import EntryPoint, Instruction, Module
from spvkit.passes._base import OptionlessPass, when
from spvkit.passes._interfaces.variables import functions_reaching, is_input, stage_variables


class SeparateEntryPoints(OptionlessPass):
    """Give each entry point a function of its own."""

    _trigger = when("Several.OpEntryPoint")

    def apply(self, module: Module) -> None:
        entries = module.entry_points
        if len(entries) < 2:
            return
        modes = module.find("OpExecutionMode", "OpExecutionModeId")
        taken = set()
        for entry in entries:
            function = entry.function
            if function in taken:
                copy = function.clone()[function]
                entry.instruction.set_operand(1, copy)
                for mode in modes:
                    if mode.operands[0] == function.id:
                        module.add(mode.opcode, copy, *mode.operands[1:])
            taken.add(function)


class TrimInterfaces(OptionlessPass):
    """Take from each entry point's list the stage variables that belong to other entry points."""

    _trigger = when("Several.OpEntryPoint")

    def apply(self, module: Module) -> None:
        entries = module.entry_points
        if len(entries) < 2:
            return
        interfaces = {entry: entry.interface for entry in entries}
        users = {}
        for variable in {one for entry in entries for one in stage_variables(entry)}:
            functions = functions_reaching(variable)
            users[variable] = [entry for entry in entries if entry.function in functions]
        for entry, interface in interfaces.items():
            kept = [one for one in interface if _belongs(one, entry, users.get(one, []))]
            if len(kept) < len(interface):
                entry.instruction.replace("OpEntryPoint", *entry.instruction.operands[:3], *kept)


def _belongs(variable: Instruction, entry: EntryPoint, users: list[EntryPoint]) -> bool:
    if entry in users or not users:
        return True
    # The next stage may declare an output that this one never writes.
    is_output = not is_input(variable) and "Location" in variable.decorations
    return is_output and all(
        user.execution_model == entry.execution_model == "Vertex" for user in users
    )
