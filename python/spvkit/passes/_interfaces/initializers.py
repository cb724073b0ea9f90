"""Initializers that naga ignores or rejects."""

from __future__ import annotations

from spvkit.ir import EntryPoint, Instruction, Module
from spvkit.passes._base import OptionlessPass, where
from spvkit.passes._entry_code import at_start, store_initializer
from spvkit.passes._interfaces.variables import built_in_input, functions_reaching

_CLASSES = ("Output", "Workgroup")
_WORKGROUP_SCOPE = 2
_ACQUIRE_RELEASE_WORKGROUP_MEMORY = 0x108
_MAKE_AVAILABLE_AND_VISIBLE = 0x6000


class StoreInitializers(OptionlessPass):
    """Replace the initializers of Output and Workgroup variables with stores."""

    _trigger = where(lambda form: form.operands[0] in _CLASSES and form.operands[1:], "OpVariable")

    def apply(self, module: Module) -> None:
        initialized = _initialized(module)
        shared = [variable for variable in initialized if variable.operands[0] == "Workgroup"]
        for variable in initialized:
            if variable.operands[0] != "Workgroup":
                store_initializer(variable)
        entries = {entry.function: entry for entry in module.entry_points} if shared else {}
        users = {variable: functions_reaching(variable) for variable in shared}
        for function, entry in entries.items():
            if own := [variable for variable in shared if function in users[variable]]:
                _initialize_once(entry, own)
        for variable in shared:
            variable.replace("OpVariable", "Workgroup")


def _initialized(module: Module) -> list[Instruction]:
    return [
        user
        for pointer in module.find("OpTypePointer")
        if pointer.operands[0] in _CLASSES
        for user in pointer.users
        if user.opcode == "OpVariable" and len(user.operands) > 1
    ]


def _initialize_once(entry: EntryPoint, variables: list[Instruction]) -> None:
    """The first invocation stores, in a function of its own, and all wait for it."""
    from spvkit.passes._constructs import only_if

    module = entry.module
    void, uint = module.get_type("Void"), module.int_type()
    index = built_in_input(entry, "LocalInvocationIndex", uint)
    function = module.add_function(void)
    function.name = "initialize_workgroup"
    storing, merge = function.add_block(), function.add_block()
    code = at_start(function)
    only_if(function.blocks[0], code.compare("OpIEqual", code.load(index), 0), storing, merge)
    for variable in variables:
        storing.append("OpStore", variable, variable.operand_definition(1))
    merge.append("OpReturn")

    semantics = _ACQUIRE_RELEASE_WORKGROUP_MEMORY
    if module.has_capability("VulkanMemoryModel"):
        semantics |= _MAKE_AVAILABLE_AND_VISIBLE
    scope = module.constant(uint, _WORKGROUP_SCOPE)
    start = at_start(entry.function)
    start.add("OpFunctionCall", function, type=void)
    start.add("OpControlBarrier", scope, scope, module.constant(uint, semantics))
