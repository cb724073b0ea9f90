"""Arithmetic on indices, which is done at once for those that are known."""

from __future__ import annotations

from spvkit.ir import Instruction
from spvkit.rewrite._builder import Builder, Index


def as_index(value: Index) -> Index:
    """Return an index as an `int` if it is a constant."""
    number = value if isinstance(value, int) else value.constant_value
    return number if isinstance(number, int) and 0 <= number < 2**31 else value


class IndexBuilder(Builder):
    def word(self, index: Index) -> Instruction:
        """Return an index as an unsigned 32-bit value."""
        return self.convert(self.value(index), self.module.int_type())

    def scaled_sum(self, start: Index, index: Index, scale: int) -> Index:
        if isinstance(index, int):
            index *= scale
        elif scale != 1:
            index = self.arithmetic("OpIMul", index, scale)
        if isinstance(start, int) and isinstance(index, int):
            return start + index
        return index if start == 0 else self.arithmetic("OpIAdd", start, index)

    def arithmetic(self, opcode: str, left: Index, right: Index) -> Instruction:
        return self.add(opcode, self.word(left), self.word(right), type=self.module.int_type())
