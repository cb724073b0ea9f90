"""Turns other accesses to changed memory into plain loads and stores, still of the old types."""

from __future__ import annotations

from spvkit.ir import Instruction, Module
from spvkit.rewrite._builder import Builder
from spvkit.rewrite._retyping.inference import ShapeInference
from spvkit.rewrite._retyping.memory_operands import MemoryOperands
from spvkit.rewrite._retyping.storage_only import StorageOnlySplitter
from spvkit.rewrite._values import is_storage_only, type_of

_STORING_FUNCTIONS = {"Modf": "ModfStruct", "Frexp": "FrexpStruct"}


def lower_accesses(module: Module, inference: ShapeInference) -> None:
    for user in _users(inference):
        if user.opcode == "OpCopyMemory":
            _split_copy(user, inference)
        elif user.opcode == "OpExtInst" and user.operands[1] in _STORING_FUNCTIONS:
            _return_both_results(user, inference)
    numbers = map(Instruction.as_type, module.find("OpTypeFloat", "OpTypeInt"))
    if narrow := set(filter(is_storage_only, numbers)):
        StorageOnlySplitter(inference, narrow).split(_users(inference))


def _users(inference: ShapeInference) -> list[Instruction]:
    return list(dict.fromkeys(user for pointer in inference.shapes for user in pointer.users))


def _split_copy(copy: Instruction, inference: ShapeInference) -> None:
    target, source = copy.operand_definition(0), copy.operand_definition(1)
    shape = inference.shapes.get(target) or inference.shapes[source]
    reading, writing = MemoryOperands.of_copy(copy)
    value = copy.insert_before("OpLoad", source, *reading.operands, type=shape.type)
    copy.replace("OpStore", target, value, *writing.operands)


def _return_both_results(call: Instruction, inference: ShapeInference) -> None:
    imported, name, argument, _ = call.operands
    pointer = call.operand_definition(3)
    if shape := inference.shapes.get(pointer):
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
