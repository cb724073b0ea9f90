"""The types of pointers into retyped memory."""

from __future__ import annotations

from spvkit.ir import Instruction, Module, Type
from spvkit.rewrite._notes import refusal, usage_error
from spvkit.rewrite._retyping.shapes import Shape
from spvkit.rewrite._values import pointee_of


class PointerTypes:
    """A pointer type may have a default shape: its pointee's, when nothing else is known.

    Such a type is rewritten in place. So whatever only holds or passes on its pointers needs no
    edit, and a type that refers to itself needs no walk.
    """

    def __init__(self, module: Module, defaults: dict[Type, Shape]) -> None:
        self._module = module
        self.defaults = defaults
        self._others: dict[tuple[Type, Shape], Type] = {}

    def point_at_stored_types(self) -> None:
        if self.defaults and (untyped := self._module.find("OpTypeUntypedPointerKHR")):
            message = "layouts cannot be changed under untyped pointers"
            raise refusal(untyped[0], "untyped-pointer", message)
        stored = [(pointer, shape.stored) for pointer, shape in reversed(self.defaults.items())]
        for pointer, type in stored:
            pointer.instruction.set_operand(1, type)

    def is_default(self, pointer: Type, shape: Shape) -> bool:
        return self.defaults[pointer] == shape if pointer in self.defaults else not shape.is_changed

    def new_type(self, old: Type, shape: Shape) -> Type:
        """Return the type of a pointer that had the type `old` and has this shape."""
        if self.is_default(old, shape):
            return old
        if shape.is_virtual or not old.decorations:
            return self._module.pointer_type(old.storage_class or "", shape.stored)
        if (old, shape) not in self._others:
            new = self._module.add("OpTypePointer", old.storage_class or "", shape.stored)
            self._others[old, shape] = new.as_type().copy_annotations(old)
        return self._others[old, shape]


def target_pointee(target: Instruction | Type) -> Type:
    """Return what a variable or a pointer type points to."""
    if isinstance(target, Instruction):
        return pointee_of(target)
    if target.kind != "Pointer" or target.element is None:
        raise usage_error(f"{target!r} is neither a variable nor a pointer type")
    return target.element
