"""Loads and stores a value of an old type, part by part, so that padding is never touched."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial

from spvkit.ir import Function, Instruction, Module, Type
from spvkit.passes._layout._code import Code, Index, MemoryOperands, refusal, type_of
from spvkit.passes._layout._flat import Flat
from spvkit.passes._layout._loops import Scratch, counted_loop
from spvkit.passes._layout._measures import distance_to, parts_of
from spvkit.passes._layout._shapes import Place, Shape, Transposed

_MOST_ACCESSES = 100_000


def address(place: Place, code: Code) -> Instruction:
    """Write down the pointer to a place, or for a virtual one to its holder."""
    if not place.indices:
        return place.base
    storage_class = type_of(place.base).storage_class or ""
    type = code.module.pointer_type(storage_class, place.shape.stored)
    chain = code.emit("OpAccessChain", place.base, *map(code.value, place.indices), type=type)
    return chain.decorate("NonUniform") if place.is_non_uniform else chain


class Accesses:
    """A large array gets a helper function with a loop, which is shared by like accesses."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._helpers: dict[Hashable, Function] = {}
        self._unwritten: deque[Callable[[], None]] = deque()
        self._scratch = Scratch(module)

    def rewrite_load(self, load: Instruction, place: Place) -> None:
        _require_bounded(load, place.shape)
        value = self._load(place, MemoryOperands.of(load), Code(load))
        # The load keeps its id, since places may hold it as an index.
        load.replace(value.opcode, *value.operands)
        value.erase()

    def rewrite_store(self, store: Instruction, place: Place) -> None:
        _require_bounded(store, place.shape)
        self._store(place, store.operand_definition(1), MemoryOperands.of(store), Code(store))
        store.erase()

    def write_helpers(self) -> None:
        while self._unwritten:
            self._unwritten.popleft()()

    def _load(self, place: Place, memory: MemoryOperands, code: Code) -> Instruction:
        shape = place.shape
        if not shape.is_changed:
            load = code.emit("OpLoad", address(place, code), *memory.operands, type=shape.type)
            is_original = code.anchor.opcode == "OpLoad"
            return load.copy_annotations(code.anchor, value_only=True) if is_original else load
        if isinstance(shape, Transposed):
            rows = self._load(place.into(shape.rows), memory, code)
            return code.emit("OpTranspose", rows, type=shape.type)
        if isinstance(shape, Flat) and not parts_of(shape.layout):
            return self._load_unit(place, shape, memory, code)
        if shape.is_looped:
            return self._call_helper(place, None, memory, code)
        parts = []
        for index in range(shape.count or 0):
            moved = memory.moved(distance_to(shape.layout, index))
            parts.append(self._load(place.step(index, code), moved, code))
        return code.emit("OpCompositeConstruct", *parts, type=shape.type)

    def _load_unit(
        self, place: Place, shape: Flat, memory: MemoryOperands, code: Code
    ) -> Instruction:
        (_, chosen), *others = shape.run.candidates(place, code).items()
        if others:
            memory = memory.moved(shape.run.unit_size)
        value = self._load(chosen, memory, code)
        for position, other in others:
            operands = code.word(place.pending), code.value(position)
            is_it = code.emit("OpIEqual", *operands, type=self._module.get_type("Bool"))
            value = _select(is_it, self._load(other, memory, code), value, code)
        return _cast(value, shape.type, code)

    def _store(self, place: Place, value: Instruction, memory: MemoryOperands, code: Code) -> None:
        shape = place.shape
        if not shape.is_changed:
            code.emit("OpStore", address(place, code), value, *memory.operands)
        elif isinstance(shape, Transposed):
            rows = code.emit("OpTranspose", value, type=shape.rows.type)
            self._store(place.into(shape.rows), rows, memory, code)
        elif isinstance(shape, Flat) and not parts_of(shape.layout):
            unit, *others = shape.run.candidates(place, code).values()
            if others:
                raise refusal(code.anchor, "unexpected-instruction", "this writes a uniform buffer")
            self._store(unit, _cast(value, unit.shape.type, code), memory, code)
        elif shape.is_looped:
            self._call_helper(place, value, memory, code)
        else:
            for index in range(shape.count or 0):
                target = place.step(index, code)
                part = code.emit("OpCompositeExtract", value, index, type=target.shape.type)
                self._store(target, part, memory.moved(distance_to(shape.layout, index)), code)

    def _call_helper(
        self, place: Place, value: Instruction | None, memory: MemoryOperands, code: Code
    ) -> Instruction:
        """A global is named in the helper, since a pointer into a buffer may not be passed."""
        if place.shape.type.kind == "RuntimeArray":
            message = "a runtime array cannot be loaded or stored as a whole"
            raise refusal(code.anchor, "unexpected-instruction", message)
        parts = [place.base, place.pending, *place.indices]
        arguments = [part for part in parts if isinstance(part, Instruction) and part.function]
        pattern = tuple(
            type_of(part) if isinstance(part, Instruction) and part.function else part
            for part in parts
        )
        key = pattern, place.shape, place.is_non_uniform, memory, value is None
        arguments += [value] if value else []
        result = self._module.get_type("Void") if value else place.shape.type
        if key not in self._helpers:
            helper = self._module.add_function(result, map(type_of, arguments))
            helper.name = f"{'store' if value else 'load'}_array_{len(self._helpers)}"
            self._helpers[key] = helper
            inner = _inside(place, helper)
            self._unwritten.append(partial(self._write_helper, helper, inner, memory, bool(value)))
        return code.emit("OpFunctionCall", self._helpers[key], *arguments, type=result)

    def _write_helper(
        self, helper: Function, place: Place, memory: MemoryOperands, is_store: bool
    ) -> None:
        array = place.shape.type
        memory = memory.moved(place.shape.layout.stride)
        loop = counted_loop(helper, array.instruction.operand_definition(1))
        local = self._scratch.variable(helper, array)
        target = place.step(loop.index, loop.body)
        if is_store:
            local.write(helper.parameters[-1], loop.before)
            self._store(target, local.read(loop.body, loop.index), memory, loop.body)
        else:
            local.write(self._load(target, memory, loop.body), loop.body, loop.index)
            loop.after.anchor.replace("OpReturnValue", local.read(loop.after))


def _inside(place: Place, helper: Function) -> Place:
    """Return the place as its helper sees it: with parameters for all that is local."""
    parameters = iter(helper.parameters)

    def local(part: Instruction) -> Instruction:
        if not part.function:
            return part
        parameter = next(parameters)
        if type_of(part).storage_class == "PhysicalStorageBuffer":
            parameter.decorate("Aliased")
        return parameter.decorate("NonUniform") if place.is_non_uniform else parameter

    def index(part: Index) -> Index:
        return part if isinstance(part, int) else local(part)

    base, pending = local(place.base), index(place.pending)
    return replace(place, base=base, pending=pending, indices=tuple(map(index, place.indices)))


def _cast(value: Instruction, type: Type, code: Code) -> Instruction:
    return value if value.type == type else code.emit("OpBitcast", value, type=type)


def _select(condition: Instruction, yes: Instruction, no: Instruction, code: Code) -> Instruction:
    type = type_of(yes)
    if (type.width or 32) >= 32 or code.module.has_capability(f"{type.kind}{type.width}"):
        return code.emit("OpSelect", condition, yes, no, type=type)
    # A storage-only type can be chosen only while it is widened.
    is_float = type.kind == "Float"
    opcode = "OpFConvert" if is_float else "OpSConvert" if type.signed else "OpUConvert"
    wide = code.module.float_type() if is_float else code.module.int_type()
    choices = [code.emit(opcode, value, type=wide) for value in (yes, no)]
    return code.emit(opcode, code.emit("OpSelect", condition, *choices, type=wide), type=type)


def _require_bounded(access: Instruction, shape: Shape) -> None:
    if shape.weight > _MOST_ACCESSES:
        message = f"this would have to be split into more than {_MOST_ACCESSES} accesses"
        raise refusal(access, "limit", message)
