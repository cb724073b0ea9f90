from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from spvkit.errors import Diagnostic
from spvkit.ir import Form, Instruction, Module
from spvkit.rewrite import Pass
from spvkit.webgpu.facts import difference
from spvkit.webgpu.passes.edits import load_and_store

_POINTERS = {"OpLoad": 1, "OpStore": 2, "OpCopyMemory": 2}


def _is_physical(access: Instruction) -> bool:
    """Such an access must state its alignment."""
    types = (operand.type for operand in access.operand_definitions)
    return any(type and type.storage_class == "PhysicalStorageBuffer" for type in types)


def _needs_work(form: Form) -> bool:
    return form.name == "OpCopyMemory" or len(form.operands) > _POINTERS[form.name] + 1


@dataclass(frozen=True)
class SimplifyMemoryAccess(Pass):
    """Make OpCopyMemory a load and a store, and drop the memory operands that naga rejects."""

    wakes_on = tuple(_POINTERS)

    def apply(self, module: Module) -> Iterator[Diagnostic]:
        found = module.find_where(_needs_work, *_POINTERS)
        sites = [site for site, _ in found if not _is_physical(site)]
        for site in sites:
            if any("MakePointer" in str(operand) for operand in site.operands):
                message = "WebGPU makes writes visible only at a barrier, and within a workgroup"
                yield difference(site, "memory-visibility", message)
                break
        for site in sites:
            if site.opcode == "OpCopyMemory":
                load_and_store(site)
            else:
                site.replace(site.opcode, *site.operands[: _POINTERS[site.opcode]])
