"""Follows a resource from its variable to the instructions that use it, and back.

No pass edits the loads and copies in between. It points each use at a new path, and prunes them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from spvkit.errors import RefusalError
from spvkit.ir import Instruction, Module, Type
from spvkit.rewrite import (
    CHAINS,
    DIRECT_HANDLES_HINT,
    JOINS,
    STEPS,
    Builder,
    arrays_in,
    innermost,
    pointee_of,
    refusal,
    type_of,
    unsigned,
)
from spvkit.webgpu.passes.handles.images import ACCESSES, QUERIES, SPARSE_ACCESSES, Image
from spvkit.webgpu.refusals import inexpressible

_POINTER_STEPS = frozenset(STEPS)
_HANDLE_STEPS = _POINTER_STEPS | {"OpLoad", "OpCompositeExtract", "OpSampledImage", "OpImage"}
IMAGE_USES = (*ACCESSES, *SPARSE_ACCESSES, *QUERIES)
_PASSING_ON = (
    *JOINS,
    "OpFunctionCall",
    "OpFunctionParameter",
    "OpReturnValue",
    "OpStore",
    "OpVariable",
)
_BUFFER_USES = ("OpLoad", "OpStore", "OpCopyMemory", "OpArrayLength", "OpExtInst", "OpAtomic")

_Way = tuple[Instruction, tuple[Instruction, ...], bool]
"""A variable, the indices, and whether anything on the way is NonUniform."""


@dataclass(frozen=True)
class Path:
    """A global variable, and the indices that lead from it to a handle or into a buffer."""

    variable: Instruction
    indices: tuple[Instruction, ...] = ()
    is_non_uniform: bool = False

    def pointer(self, code: Builder) -> Instruction:
        if not self.indices:
            return self.variable
        type = pointee_of(self.variable)
        for index in self.indices:
            type = type.part(int(index.constant_value or 0))
        return self.mark(code.chain(self.variable, type, *self.indices))

    def load(self, code: Builder) -> Instruction:
        return self.mark(code.load(self.pointer(code)))

    def mark(self, value: Instruction) -> Instruction:
        return value.decorate("NonUniform") if self.is_non_uniform and self.indices else value


@dataclass(frozen=True)
class Use:
    """An instruction, with the paths to its buffer, or to its texture and any sampler."""

    instruction: Instruction
    paths: tuple[Path, ...]
    position: int = 0
    """That of the operand which the paths give."""

    def moved(self, old: Instruction, new: Instruction) -> Use:
        paths = (replace(one, variable=new) if one.variable == old else one for one in self.paths)
        return replace(self, paths=tuple(paths))

    def bind(self) -> None:
        """Make the operand anew from the paths, just before the instruction."""
        code, first = Builder(self.instruction), self.paths[0]
        operand = self._handle(code) if is_handle(first.variable) else first.pointer(code)
        self.instruction.set_operand(self.position, operand)

    def _handle(self, code: Builder) -> Instruction:
        texture, *samplers = self.paths
        handle = texture.load(code)
        if samplers == [texture]:
            return handle
        if (type := type_of(handle)).kind == "SampledImage":
            handle = texture.mark(code.add("OpImage", handle, type=type.element or type))
        for sampler in samplers:
            type = code.module.get_type("SampledImage", type_of(handle))
            handle = code.add("OpSampledImage", handle, sampler.load(code), type=type)
            texture.mark(sampler.mark(handle))
        return handle


class Resource:
    """A variable with all its uses. Having bound each anew, call `prune`."""

    def __init__(self, variable: Instruction) -> None:
        self.variable = variable
        self._types = [type_of(variable)]
        self._steps: dict[Instruction, None] = {}
        self.uses = list(dict.fromkeys(self._walk()))

    def _walk(self) -> Iterator[Use]:
        holds_handles = is_handle(self.variable)
        steps = _HANDLE_STEPS if holds_handles else _POINTER_STEPS
        waiting, tracer = [self.variable], Tracer()
        while waiting:
            value = waiting.pop()
            for user in value.users:
                if user.opcode in steps:
                    waiting += [] if user in self._steps else [user]
                    self._steps[user] = None
                elif holds_handles and user.opcode in IMAGE_USES:
                    yield tracer.image_use(user)
                elif not holds_handles and user.opcode.startswith(_BUFFER_USES):
                    position = user.operands.index(value.id, 2 * (user.opcode == "OpExtInst"))
                    if position and user.opcode == "OpStore":
                        raise _lost(user)
                    yield Use(user, (tracer.trace(value),), position)
                else:
                    raise _lost(user)

    def retype(self, change: Callable[[Type], Type]) -> None:
        """Change the type of the handle, inside any arrays."""
        self.variable.type = pointer_like(self.variable, change(leaf_of(self.variable)))

    def set_image(self, image: Image) -> None:
        """Change the type of the image, and bind every use anew."""
        module = self.variable.module
        is_combined = leaf_of(self.variable).kind == "SampledImage"
        leaf = module.get_type("SampledImage", image.type) if is_combined else image.type
        self.retype(lambda _: leaf)
        for use in self.uses:
            use.bind()
        self.prune()

    def prune(self) -> None:
        self.variable.module.prune(*reversed(self._steps), *self._types)


class Tracer:
    """Follows handles and pointers back. It takes each step only once, so an edit outdates it."""

    def __init__(self) -> None:
        self._known: dict[tuple[Instruction, bool], _Way] = {}

    def image_use(self, instruction: Instruction) -> Use:
        handle = instruction.operand_definition(0)
        if type_of(handle).kind != "SampledImage":
            return Use(instruction, (self.trace(handle),))
        return Use(instruction, (self.trace(handle), self.trace(handle, to_sampler=True)))

    def trace(self, value: Instruction, *, to_sampler: bool = False) -> Path:
        """Return where a handle or a pointer comes from."""
        steps: dict[Instruction, Sequence[Instruction]] = {}
        while (way := self._known.get((value, to_sampler))) is None:
            if (opcode := value.opcode) not in _HANDLE_STEPS or value in steps:
                if opcode != "OpVariable" or value.operands[0] in ("Function", "Private"):
                    raise _lost(value)
                way = value, (), False
                break
            steps[value] = _indices_of(value)
            value = value.operand_definition(int(to_sampler and opcode == "OpSampledImage"))
        variable, indices, is_marked = way
        for step, more in reversed(steps.items()):
            is_marked = is_marked or any("NonUniform" in one.decorations for one in (step, *more))
            indices = (*indices, *more)
            self._known[step, to_sampler] = variable, indices, is_marked
        return Path(variable, indices, is_marked and bool(indices))


def _indices_of(step: Instruction) -> Sequence[Instruction]:
    if step.opcode == "OpCompositeExtract":
        return [unsigned(step.module, word) for word in step.words[4:]]
    return step.operand_definitions[1:] if step.opcode in CHAINS else ()


def _lost(instruction: Instruction) -> RefusalError:
    if instruction.opcode == "OpImageTexelPointer":
        return inexpressible(instruction, "image atomics", "use a storage buffer")
    message = "WebGPU needs to know which resource is meant, and it cannot be followed through this"
    hint = DIRECT_HANDLES_HINT if instruction.opcode in _PASSING_ON else None
    return refusal(instruction, "indirect-resource", message, hint)


def arrays_of(variable: Instruction) -> list[Type]:
    """Return the array types around a variable's descriptors, from the outermost."""
    return arrays_in(pointee_of(variable))


def leaf_of(variable: Instruction) -> Type:
    return innermost(pointee_of(variable))


def pointer_like(variable: Instruction, leaf: Type) -> Type:
    """Return the type of a variable with the same arrays around another handle."""
    module = variable.module
    for array in reversed(arrays_of(variable)):
        length = array.instruction.operand_definition(1) if array.kind == "Array" else None
        leaf = module.array_type(leaf, length)
    return module.pointer_type("UniformConstant", leaf)


def is_handle(variable: Instruction) -> bool:
    return variable.operands[0] == "UniformConstant"


def textures(module: Module, wanted: Callable[[Image], object]) -> list[tuple[Instruction, Image]]:
    """Return the variables that hold such images, in arrays or with samplers too."""
    leaves = ((variable, leaf_of(variable)) for variable in module.variables("UniformConstant"))
    found = ((one, Image.of(leaf)) for one, leaf in leaves if leaf.kind.endswith("Image"))
    return [(variable, image) for variable, image in found if wanted(image)]


def derive(source: Instruction, pointer: Type, suffix: str) -> Instruction:
    """Make a variable with the decorations of another, and so with its set and binding."""
    variable = source.module.add("OpVariable", str(pointer.storage_class), type=pointer)
    variable.copy_annotations(source)
    variable.name = f"{source.name}_{suffix}" if source.name else None
    return variable
