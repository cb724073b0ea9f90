"""The ways to discard a fragment."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, partial

from spvkit.ir import Function, Instruction, Module
from spvkit.rewrite import Pass
from spvkit.webgpu.refusals import inexpressible

_DISCARDS = ("OpTerminateInvocation", "OpDemoteToHelperInvocation")


@dataclass(frozen=True)
class UnifyDiscards(Pass):
    """Make OpTerminateInvocation and demotion an OpKill, which naga reads as WGSL's discard."""

    wakes_on = ("OpKill", *_DISCARDS, "OpIsHelperInvocationEXT")

    def apply(self, module: Module) -> None:
        sites = module.find("OpKill", *_DISCARDS, "OpIsHelperInvocationEXT")
        discard = cache(partial(_add_discard, module))
        for site in sites:
            opcode, function = site.opcode, site.function
            if opcode == "OpIsHelperInvocationEXT":
                if site.users:
                    raise inexpressible(site, "asking whether an invocation is a helper")
                site.erase()
            elif opcode == "OpDemoteToHelperInvocation":
                site.insert_before("OpFunctionCall", discard(), type=discard().return_type)
                site.erase()
            elif function and function.return_type.kind != "Void":
                # WGSL goes on after a discard, so a result must follow.
                site.insert_before("OpFunctionCall", discard(), type=discard().return_type)
                return_instead(site)
            elif opcode != "OpKill":
                site.replace("OpKill")


def _add_discard(module: Module) -> Function:
    """OpKill ends its block, and a call need not."""
    function = module.add_function(module.get_type("Void"))
    function.name = "discard_fragment"
    function.blocks[0].append("OpKill")
    return function


def return_instead(site: Instruction) -> None:
    if function := site.function:
        if (type := function.return_type).kind == "Void":
            site.replace("OpReturn")
        else:
            site.replace("OpReturnValue", site.module.declare("OpConstantNull", type=type))
