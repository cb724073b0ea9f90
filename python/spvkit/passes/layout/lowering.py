"""Turns other accesses to changed memory into plain loads and stores, still of the old types."""

from __future__ import annotations

from spvkit.ir import Instruction, Module
from spvkit.passes.layout.memory_operands import MemoryOperands
from spvkit.passes.layout.narrow import NarrowAccesses
from spvkit.passes.layout.tracing import Tracer
from spvkit.rewrite import Builder, is_storage_only, type_of

_STORING_FUNCTIONS = {"Modf": "ModfStruct", "Frexp": "FrexpStruct"}


def lower_accesses(module: Module, tracer: Tracer) -> None:
    for user in _users(tracer):
        if user.opcode == "OpCopyMemory":
            _split_copy(user, tracer)
        elif user.opcode == "OpExtInst" and user.operands[1] in _STORING_FUNCTIONS:
            _return_both_results(user, tracer)
    numbers = map(Instruction.as_type, module.find("OpTypeFloat", "OpTypeInt"))
    if narrow := set(filter(is_storage_only, numbers)):
        NarrowAccesses(tracer, narrow).split(_users(tracer))


def _users(tracer: Tracer) -> list[Instruction]:
    return list(dict.fromkeys(user for pointer in tracer.shapes for user in pointer.users))


def _split_copy(copy: Instruction, tracer: Tracer) -> None:
    target, source = copy.operand_definition(0), copy.operand_definition(1)
    shape = tracer.shapes.get(target) or tracer.shapes[source]
    sets = MemoryOperands.read(copy, 2) or [MemoryOperands()]
    reading = sets[-1].without("MakePointerAvailable")
    writing = sets[0].without("MakePointerVisible")
    value = copy.insert_before("OpLoad", source, *reading.operands, type=shape.type)
    copy.replace("OpStore", target, value, *writing.operands)


def _return_both_results(call: Instruction, tracer: Tracer) -> None:
    imported, name, argument, _ = call.operands
    pointer = call.operand_definition(3)
    if shape := tracer.shapes.get(pointer):
        code, results = Builder(call), call.module.get_type("Struct", type_of(call), shape.type)
        pair = call.insert_before(
            "OpExtInst", imported, _STORING_FUNCTIONS[str(name)], argument, type=results
        )
        is_physical = type_of(pointer).storage_class == "PhysicalStorageBuffer"
        scalar_size = (shape.layout.element or shape.layout).size or 1
        alignment = ("Aligned", scalar_size) if is_physical else ()
        second = code.extract(pair, 1)
        code.add("OpStore", pointer, second, *alignment)
        call.replace("OpCompositeExtract", pair, 0)
