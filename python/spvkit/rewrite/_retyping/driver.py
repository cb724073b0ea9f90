"""The steps of retyping memory, in order."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeVar

from spvkit.errors import Diagnostic
from spvkit.ir import Instruction, Module, Type
from spvkit.rewrite._notes import counted, usage_error
from spvkit.rewrite._retyping.inference import ShapeInference
from spvkit.rewrite._retyping.lowering import lower_accesses
from spvkit.rewrite._retyping.pointer_types import PointerTypes, target_pointee
from spvkit.rewrite._retyping.pointers import PointerRewriter
from spvkit.rewrite._retyping.shapes import Shape

_Target = TypeVar("_Target", bound=Instruction | Type)


class Retyping:
    """Gives variables, or all that pointers of a type point to, new shapes. Call `run` once.

    Making it already copies each function that is passed such a pointer, once for each shape.
    """

    def __init__(
        self, module: Module, shapes: Mapping[_Target, Shape], *, max_variants: int = 4096
    ) -> None:
        module.require_understood()
        defaults: dict[Type, Shape] = {}
        variables: dict[Instruction, Shape] = {}
        for target, shape in shapes.items():
            if shape.type != target_pointee(target):
                raise usage_error(f"{target!r} does not point to {shape.type!r}, as its shape says")
            if isinstance(target, Type):
                defaults[target] = shape
            elif isinstance(target, Instruction):
                variables[target] = shape
        self._module = module
        self._types = PointerTypes(module, defaults)
        self._inference = ShapeInference(module, self._types, max_variants)
        self._inference.infer(variables)

    def blocked_pointers(self) -> list[Instruction]:
        """Return the logical pointers that go where no one type could say their shape.

        `run` may refuse these. A pass can `cancel`, turn them into indices, and start again.
        """
        return self._inference.blocked_pointers()

    def cancel(self) -> None:
        """Retype nothing, and remove the functions that are no longer called."""
        self._inference.variants.finish()

    def run(self) -> list[Diagnostic]:
        """Rewrite the pointers and their users. Return notes on the variables and the variants."""
        module, inference = self._module, self._inference
        self._types.point_at_stored_types()
        lower_accesses(module, inference)
        unused = PointerRewriter(module, self._types, inference).run()
        variants = inference.variants.finish()
        module.prune(*unused, *self._types.defaults)
        notes = [
            pointer.diagnostic("retyped", f"retyped %{pointer.id}")
            for pointer in inference.shapes
            if pointer.is_live and pointer.opcode == "OpVariable"
        ]
        if variants:
            message = f"made {counted(len(variants), 'function variant')}"
            notes.append(Diagnostic(code="specialized", message=message))
        return notes
