"""Loads and stores a value of an old type, part by part, so that padding is never touched."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable
from functools import partial

from spvkit.ir import Function, Instruction, Module
from spvkit.passes.layout.bits import from_cells, to_cells
from spvkit.passes.layout.copies import Copy
from spvkit.passes.layout.flat import Flat, Run, Units
from spvkit.passes.layout.helpers import Scratch, Side, converted
from spvkit.passes.layout.indices import IndexBuilder
from spvkit.passes.layout.measures import distance_to, parts_of
from spvkit.passes.layout.memory_operands import MemoryOperands
from spvkit.passes.layout.shapes import Place, Shape, Transposed
from spvkit.rewrite import counted_loop, is_storage_only, refusal, type_of

_MOST_ACCESSES = 100_000


def address(place: Place, code: IndexBuilder) -> Instruction:
    """Write down the pointer to a place, or for a virtual one to its holder."""
    if not place.indices:
        return place.base
    chain = code.chain(place.base, place.shape.stored, *place.indices)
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
        value = self._load(place, MemoryOperands.of(load), IndexBuilder(load))
        # The load keeps its id, since places may hold it as an index.
        load.replace(value.opcode, *value.operands)
        value.erase()

    def rewrite_store(self, store: Instruction, place: Place) -> None:
        _require_bounded(store, place.shape)
        self._store(
            place, store.operand_definition(1), MemoryOperands.of(store), IndexBuilder(store)
        )
        store.erase()

    def rewrite_copy(self, copy: Copy, source: Place, target: Place) -> None:
        _require_bounded(copy.load, source.shape)
        _require_bounded(copy.store, target.shape)
        reading, writing = MemoryOperands.of(copy.load), MemoryOperands.of(copy.store)
        self._copy(Side(source, reading), Side(target, writing), IndexBuilder(copy.store))
        self._module.erase(*copy.steps)

    def write_helpers(self) -> None:
        while self._unwritten:
            self._unwritten.popleft()()

    def _load(self, place: Place, memory: MemoryOperands, code: IndexBuilder) -> Instruction:
        shape = place.shape
        if not shape.is_changed:
            load = code.add("OpLoad", address(place, code), *memory.operands, type=shape.type)
            is_original = code.anchor.opcode == "OpLoad"
            return load.copy_annotations(code.anchor, value_only=True) if is_original else load
        if isinstance(shape, Transposed):
            rows = self._load(place.into(shape.rows), memory, code)
            return code.add("OpTranspose", rows, type=shape.type)
        if isinstance(shape, Flat) and not parts_of(shape.layout):
            return self._load_unit(place, shape, memory, code)
        if shape.is_looped:
            return self._call_helper("load", [Side(place, memory)], [], code)
        parts = []
        for index in range(shape.count or 0):
            moved = memory.moved(distance_to(shape.layout, index))
            parts.append(self._load(place.step(index, code), moved, code))
        return code.add("OpCompositeConstruct", *parts, type=shape.type)

    def _load_unit(
        self, place: Place, shape: Flat, memory: MemoryOperands, code: IndexBuilder
    ) -> Instruction:
        if isinstance(run := shape.run, Units) and run.is_recut:
            first, *rest = run.cells(place, code)
            cells = [self._load(first, memory, code)]
            cells += [self._load(one, memory.moved(run.cell_size), code) for one in rest]
            if shift := run.shift(place, code):
                cells = [code.arithmetic("OpShiftRightLogical", cells[0], shift)]
            return from_cells(cells, shape.type, code)
        (_, chosen), *others = shape.run.candidates(place, code).items()
        if others:
            memory = memory.moved(shape.run.unit_size)
        value = self._load(chosen, memory, code)
        for position, other in others:
            is_it = code.compare("OpIEqual", code.word(place.pending), position)
            value = _select(is_it, self._load(other, memory, code), value, code)
        return code.bitcast(value, shape.type)

    def _store(
        self, place: Place, value: Instruction, memory: MemoryOperands, code: IndexBuilder
    ) -> None:
        shape = place.shape
        if not shape.is_changed:
            code.add("OpStore", address(place, code), value, *memory.operands)
        elif isinstance(shape, Transposed):
            rows = code.add("OpTranspose", value, type=shape.rows.type)
            self._store(place.into(shape.rows), rows, memory, code)
        elif isinstance(shape, Flat) and not parts_of(shape.layout):
            self._store_unit(place, shape.run, value, memory, code)
        elif shape.is_looped:
            self._call_helper("store", [Side(place, memory)], [value], code)
        else:
            for index in range(shape.count or 0):
                target = place.step(index, code)
                part = code.add("OpCompositeExtract", value, index, type=target.shape.type)
                self._store(target, part, memory.moved(distance_to(shape.layout, index)), code)

    def _store_unit(
        self, place: Place, run: Run, value: Instruction, memory: MemoryOperands, code: IndexBuilder
    ) -> None:
        if not isinstance(run, Units) or run.is_packed:
            raise refusal(code.anchor, "unexpected-instruction", "this writes a uniform buffer")
        type = run.cell.type
        parts = to_cells(value, type, code) if run.is_recut else [code.bitcast(value, type)]
        for number, (cell, part) in enumerate(zip(run.cells(place, code), parts, strict=True)):
            self._store(cell, part, memory.moved(number * run.cell_size), code)

    def _copy(self, source: Side, target: Side, code: IndexBuilder) -> None:
        shape = target.place.shape
        looped = [side.place.shape for side in (source, target) if side.place.shape.has_loop]
        if not looped:
            value = self._load(source.place, source.memory, code)
            self._store(target.place, converted(value, shape.type, code), target.memory, code)
        elif any(one.is_looped for one in looped):
            self._call_helper("copy", [source, target], [], code)
        else:
            for index in range(shape.count or 0):
                self._copy(source.step(index, code), target.step(index, code), code)

    def _call_helper(
        self, job: str, sides: list[Side], values: list[Instruction], code: IndexBuilder
    ) -> Instruction:
        """A global is named in the helper, since a pointer into a buffer may not be passed."""
        array = sides[0].place.shape.type
        if array.kind == "RuntimeArray":
            message = "a runtime array cannot be loaded or stored as a whole"
            raise refusal(code.anchor, "unexpected-instruction", message)
        arguments = [*(part for side in sides for part in side.locals), *values]
        result = array if job == "load" else self._module.get_type("Void")
        key = job, *(side.pattern for side in sides)
        if key not in self._helpers:
            helper = self._module.add_function(result, map(type_of, arguments))
            helper.name = f"{job}_array_{len(self._helpers)}"
            self._helpers[key] = helper
            parameters = iter(helper.parameters)
            inner = [side.inside(parameters) for side in sides]
            self._unwritten.append(partial(self._write_helper, job, helper, inner))
        return code.add("OpFunctionCall", self._helpers[key], *arguments, type=result)

    def _write_helper(self, job: str, helper: Function, sides: list[Side]) -> None:
        array = sides[0].place.shape.type
        loop = counted_loop(helper, array.instruction.operand_definition(1))
        before, body, after = map(IndexBuilder, (loop.before, loop.body, loop.after))
        first, *others = (side.step(loop.counter, body) for side in sides)
        if job == "copy":
            self._copy(first, others[0], body)
            return
        local = self._scratch.variable(helper, array)
        if job == "store":
            local.write(helper.parameters[-1], before)
            self._store(first.place, local.read(body, loop.counter), first.memory, body)
        else:
            local.write(self._load(first.place, first.memory, body), body, loop.counter)
            after.anchor.replace("OpReturnValue", local.read(after))


def _select(
    condition: Instruction, yes: Instruction, no: Instruction, code: IndexBuilder
) -> Instruction:
    type = type_of(yes)
    if not is_storage_only(type):
        return code.add("OpSelect", condition, yes, no, type=type)
    # A storage-only type can be chosen only while it is widened.
    is_float = type.kind == "Float"
    opcode = "OpFConvert" if is_float else "OpSConvert" if type.signed else "OpUConvert"
    wide = code.module.float_type() if is_float else code.module.int_type()
    choices = [code.add(opcode, value, type=wide) for value in (yes, no)]
    return code.add(opcode, code.add("OpSelect", condition, *choices, type=wide), type=type)


def _require_bounded(access: Instruction, shape: Shape) -> None:
    if shape.weight > _MOST_ACCESSES:
        message = f"this would have to be split into more than {_MOST_ACCESSES} accesses"
        raise refusal(access, "limit", message)
