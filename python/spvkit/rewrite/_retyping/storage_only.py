"""Splits accesses to vectors and matrices of a type that is only for storage.

Such values can only be loaded, copied, converted and stored, so they cannot be put together or
taken apart. Instead each of these steps is done on scalars, which is exact.
"""

from __future__ import annotations

from itertools import product

from spvkit.ir import Instruction, Type
from spvkit.rewrite._builder import Builder
from spvkit.rewrite._notes import refusal
from spvkit.rewrite._retyping.inference import ShapeInference
from spvkit.rewrite._retyping.memory_operands import MemoryOperands
from spvkit.rewrite._values import type_of

_CONVERSIONS = ("OpFConvert", "OpSConvert", "OpUConvert")


class StorageOnlySplitter:
    def __init__(self, inference: ShapeInference, narrow: set[Type]) -> None:
        self._inference = inference
        self._narrow = narrow
        self._scalars: dict[Instruction, list[Instruction]] = {}

    def split(self, users: list[Instruction]) -> None:
        waiting = [user for user in reversed(users) if self._is_affected(user)]
        seen = set(waiting)
        while waiting:
            user = waiting.pop()
            if user.opcode == "OpStore":
                self._split_store(user)
            elif self._is_narrow(type_of(user)):
                self._scalars_of(user)
                new = [other for other in user.users if other not in seen]
                seen.update(new)
                waiting += new
            else:
                user.replace("OpCompositeConstruct", *self._converted(user))
        # A source that others still use stays, and has not changed.
        for value in reversed(self._scalars):
            if not value.users:
                value.erase()

    def _is_affected(self, user: Instruction) -> bool:
        if user.opcode not in ("OpLoad", "OpStore"):
            return False
        shape = self._inference.shape_of(user.operand_definition(0))
        return shape is not None and self._is_narrow(shape.type)

    def _is_narrow(self, type: Type) -> bool:
        return bool(_dimensions(type)) and _scalar(type) in self._narrow

    def _split_store(self, store: Instruction) -> None:
        value = store.operand_definition(1)
        scalars = self._scalars_of(value)
        for (pointer, operands), scalar in zip(self._parts(store, value), scalars, strict=True):
            store.insert_before("OpStore", pointer, scalar, *operands)
        store.erase()

    def _parts(
        self, access: Instruction, value: Instruction
    ) -> list[tuple[Instruction, tuple[int | str, ...]]]:
        """Return a pointer to each scalar of an access, with its memory operands."""
        code, base, type = Builder(access), access.operand_definition(0), type_of(value)
        scalar = _scalar(type)
        operands = MemoryOperands.of(access).moved((scalar.width or 0) // 8).operands
        parts = []
        for indices in product(*map(range, _dimensions(type))):
            chain = code.chain(base, scalar, *indices)
            parts.append(
                (self._inference.add(chain.copy_annotations(base, value_only=True)), operands)
            )
        return parts

    def _scalars_of(self, value: Instruction) -> list[Instruction]:
        # Sources first, so that a long run of copies takes no recursion.
        path: dict[Instruction, None] = {}
        step = value
        while step not in self._scalars and self._is_narrow(type_of(step)):
            if step in path:
                raise self._refusal(step)
            path[step] = None
            if step.opcode not in (*_CONVERSIONS, "OpCopyObject"):
                break
            step = step.operand_definition(0)
        for step in reversed(path):
            self._scalars[step] = self._take_apart(step)
        if value not in self._scalars:
            raise self._refusal(value)
        return self._scalars[value]

    def _take_apart(self, value: Instruction) -> list[Instruction]:
        type, opcode = type_of(value), value.opcode
        if opcode == "OpCopyObject":
            return self._scalars_of(value.operand_definition(0))
        if opcode in _CONVERSIONS:
            return self._converted(value)
        if opcode != "OpLoad":
            raise self._refusal(value)
        return [
            value.insert_before("OpLoad", pointer, *operands, type=_scalar(type))
            for pointer, operands in self._parts(value, value)
        ]

    def _converted(self, conversion: Instruction) -> list[Instruction]:
        if (opcode := conversion.opcode) not in _CONVERSIONS:
            raise self._refusal(conversion)
        source, code = conversion.operand_definition(0), Builder(conversion)
        type = type_of(source)
        if self._is_narrow(type):
            scalars = self._scalars_of(source)
        else:
            scalars = [code.extract(source, index) for index in range(type.length or 0)]
        result = _scalar(type_of(conversion))
        return [code.add(opcode, one, type=result).copy_annotations(conversion) for one in scalars]

    def _refusal(self, subject: Instruction) -> Exception:
        message = "a value of a storage-only type must be split into scalars here, and cannot be"
        return refusal(subject, "cannot-carry", message, "declare Float16, Int16 or Int8")


def _dimensions(type: Type) -> list[int]:
    dimensions: list[int] = []
    while type.kind in ("Vector", "Matrix") and len(dimensions) < 2:
        dimensions.append(type.length or 0)
        type = type.part(0)
    return dimensions


def _scalar(type: Type) -> Type:
    for _ in _dimensions(type):
        type = type.part(0)
    return type
