"""Finds which types are in laid-out memory, retypes its pointers, and strips all other types."""

from __future__ import annotations

from collections.abc import Hashable, Iterable

from spvkit.ir import Module, Type
from spvkit.passes.layout.measures import parts_of
from spvkit.passes.layout.planning import Planner
from spvkit.passes.layout.shapes import Elements, Shape
from spvkit.passes.layout.structs import MATRIX_DECORATIONS
from spvkit.rewrite import ARRAYS, DERIVING, flood, innermost, refusal, type_parts

_LOCAL_CLASSES = ("Function", "Private", "Workgroup")
_OTHER_LOGICAL_CLASSES = (
    *("Input", "Output", "UniformConstant", "TaskPayloadWorkgroup", "HitAttribute"),
    *("RayPayload", "IncomingRayPayload", "CallableData", "IncomingCallableData"),
    "HitObjectAttribute",
)
_BLOCK_DECORATIONS = ("Block", "BufferBlock")
_NOT_ORIGINS = (*DERIVING, "OpFunctionParameter", "OpTypeFunction")


def _pointee(pointer_type: Type) -> Type:
    if pointer_type.kind != "Pointer" or (target := pointer_type.element) is None:
        message = "this is used as a pointer type, and is not one"
        raise refusal(pointer_type, "unexpected-instruction", message)
    return target


def closure(types: Iterable[Type]) -> set[Type]:
    """Return the types and their arrays' elements and structs' members, at any depth."""
    return flood(types, type_parts)


class Memory:
    """The plan for a module's types.

    A pointer type has a *default* shape, its pointee's when nothing else is known. The type is
    rewritten in place to point to that. So whatever only holds or passes on such pointers needs no
    edit, and a type that refers to itself needs no walk.
    """

    def __init__(self, module: Module, planner: Planner) -> None:
        self._module = module
        self._planner = planner
        self._other_pointers: dict[tuple[Type, Shape], Type] = {}
        self.defaults: dict[Type, Shape] = {}
        """For each pointer type whose default is a changed shape."""
        types = module.types
        self._aggregates = [type for type in types if type.kind in (*ARRAYS, "Struct")]
        self._pointers = [type for type in types if type.kind == "Pointer"]
        self._has_laid_out_workgroup = module.has_capability("WorkgroupMemoryExplicitLayoutKHR")
        self._kept: set[Type] = set()
        self._replaced: set[Type] = set()
        self._padded: set[tuple[Type, Hashable]] = set()
        self._plan_pointers()
        self._to_strip = self._plan_stripping()

    @property
    def has_work(self) -> bool:
        return bool(self.defaults or self._to_strip)

    def _is_laid_out(self, pointer: Type) -> bool:
        storage_class = pointer.storage_class or ""
        if storage_class == "Workgroup":
            return self._has_laid_out_workgroup
        return not storage_class.startswith((*_LOCAL_CLASSES, *_OTHER_LOGICAL_CLASSES))

    def _plan_pointers(self) -> None:
        roots = []
        # Backwards, so that the layouts of outer types serve for those inside them.
        for pointer in filter(self._is_laid_out, reversed(self._pointers)):
            target = _pointee(pointer)
            inner = innermost(target)
            # Only the member that holds a matrix says how it is laid out.
            if inner.kind == "Matrix" or not type_parts(target):
                if pointer.storage_class == "PhysicalStorageBuffer" and _is_origin(pointer):
                    self._kept.add(target)
                continue
            is_uniform = pointer.storage_class == "Uniform" and "Block" in inner.decorations
            shape = self._planner.plan_root(target, is_uniform)
            if shape.is_changed:
                self.defaults[pointer] = shape
            if _is_origin(pointer):
                roots.append(shape)
        self._sort_types(roots)

    def _sort_types(self, waiting: list[Shape]) -> None:
        seen = set(waiting)
        while waiting:
            shape = waiting.pop()
            (self._replaced if shape.is_changed else self._kept).add(shape.type)
            if isinstance(shape, Elements) and shape.is_padded:
                self._padded.add((shape.part(0).type, (shape.layout.stride,)))
            if shape.is_changed:
                new = set(map(shape.part, range(len(parts_of(shape.layout))))) - seen
                seen |= new
                waiting += new
        self._kept = closure(self._kept)

    def _plan_stripping(self) -> list[tuple[Type, str, int | None]]:
        """Return the layout decorations of types that have a fault and are not to be in memory."""
        stage_types = closure(
            _pointee(pointer)
            for pointer in self._pointers
            if (pointer.storage_class or "").startswith(_OTHER_LOGICAL_CLASSES)
        )
        faulty: set[Type] = set()
        to_strip = []
        for type in self._aggregates:
            if type in self._kept:
                continue
            settings = _layout_settings(type, type in stage_types)
            is_known = type in self._replaced or not faulty.isdisjoint(type_parts(type))
            if is_known or (settings and self._planner.plan_root(type, False).is_changed):
                faulty.add(type)
                to_strip += [(type, name, member) for name, member in settings]
        return to_strip

    def retype(self) -> None:
        """Make the new types, point the pointer types at them, and strip the old ones."""
        if untyped := self._module.find("OpTypeUntypedPointerKHR"):
            message = "layouts cannot be changed under untyped pointers"
            raise refusal(untyped[0], "untyped-pointer", message)
        stored = [(pointer, shape.stored) for pointer, shape in reversed(self.defaults.items())]
        for pointer, type in stored:
            pointer.instruction.set_operand(1, type)
        # An old array may be just what padding or a run of scalars needs, and so be used again.
        in_memory = closure(type for _, type in stored)
        for type, name, member in self._to_strip:
            if type not in in_memory:
                type.undecorate(name, member=member)

    def steps_over_padded_elements(self, pointer: Type) -> bool:
        """Say whether its ArrayStride is that of an array whose elements go into structs."""
        return (_pointee(pointer), pointer.decorations.get("ArrayStride")) in self._padded

    def is_default(self, pointer: Type, shape: Shape) -> bool:
        return self.defaults[pointer] == shape if pointer in self.defaults else not shape.is_changed

    def pointer_type(self, old: Type, shape: Shape) -> Type:
        """Return the type of a pointer that had the type `old` and has this shape."""
        if self.is_default(old, shape):
            return old
        if shape.is_virtual or not old.decorations:
            return self._module.pointer_type(old.storage_class or "", shape.stored)
        if (old, shape) not in self._other_pointers:
            new = self._module.add("OpTypePointer", old.storage_class or "", shape.stored)
            self._other_pointers[old, shape] = new.as_type().copy_annotations(old)
        return self._other_pointers[old, shape]

    def leftovers(self) -> list[Type]:
        """Return the types that may have lost their last use."""
        return [*self.defaults, *dict.fromkeys(type for type, _, _ in self._to_strip)]


def _is_origin(pointer: Type) -> bool:
    """Say whether some pointer of this type does not merely lead on from another."""
    return any(user.opcode not in _NOT_ORIGINS for user in pointer.users)


def _layout_settings(type: Type, is_stage_type: bool) -> list[tuple[str, int | None]]:
    """A stage's interface needs its Block, and its offsets for transform feedback."""
    own, of_members = ["ArrayStride"], [*MATRIX_DECORATIONS]
    if not is_stage_type:
        of_members.append("Offset")
        if not any(member.kind == "RuntimeArray" for member in type.members):
            own += _BLOCK_DECORATIONS
    settings: list[tuple[str, int | None]] = [(one, None) for one in own if one in type.decorations]
    for member, decorations in enumerate(type.member_decorations):
        settings += [(name, member) for name in of_members if name in decorations]
    return settings
