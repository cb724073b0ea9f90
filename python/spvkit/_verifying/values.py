"""The numbers that each round feeds a shader."""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence
from random import Random

from spvkit._reflection import Constant
from spvkit.ir import Module
from spvkit.webgpu.passes.specialization.values import Scalar

# A larger number could be a loop's count, and make the round take too long.
_LARGEST_COUNT = 4096
# The first round's integers are safe as divisors, as counts, and as indices into any vector of 4.
_RANGES = (range(1, 4), range(4), range(16), range(-8, 9), range(100))
_KINDS = len(_RANGES) + 1


class Values:
    """One round's source of numbers.

    After the small ranges comes a round that mixes in the module's own constants and their
    neighbours, since its branches turn on those. If `is_wide`, the round before it takes any bits,
    and the larger constants too.
    """

    def __init__(self, seed: int, index: int, literals: Sequence[float], is_wide: bool) -> None:
        self._random = Random(f"{seed} {index}")
        self._kind = index % _KINDS
        small = [value for value in literals if abs(value) <= _LARGEST_COUNT]
        self._literals = small if self._kind == len(_RANGES) else []
        self._is_wide = is_wide and self._kind == len(_RANGES) - 1
        self._large = [
            value for value in literals if isinstance(value, int) and abs(value) > _LARGEST_COUNT
        ]

    def draw(self, format: str, count: int) -> Sequence[float]:
        """Return numbers that fit a format of `struct`."""
        if format in "efd":
            return self._floats(count)
        bits = 8 * struct.calcsize(f"<{format}")
        low = -(1 << bits - 1) if format.islower() else 0
        if self._is_wide:
            return [(number - low) % (1 << bits) + low for number in self._wide(bits, count)]
        near = [int(value) + step for value in self._literals for step in (-1, 0, 1)]
        pool = [*_RANGES[self._kind % len(_RANGES)], *near]
        return self._random.choices([one for one in pool if 0 <= one - low < 1 << bits], k=count)

    def _wide(self, bits: int, count: int) -> list[int]:
        """Half are at or next to a large constant or to a limit, which chance would never hit."""
        boundaries = [*self._large, 0, 1 << bits - 1]
        near = [value + step for value in boundaries for step in (-1, 0, 1)]
        self._random.shuffle(near)
        return [
            self._random.getrandbits(bits) if index % 2 else near[index // 2 % len(near)]
            for index in range(count)
        ]

    def _floats(self, count: int) -> list[float]:
        if self._kind == len(_RANGES) - 1:
            return [self._random.uniform(-10, 10) for _ in range(count)]
        # Sums and products of a few eighths are exact, in whatever order a driver takes them.
        eighths = range(1, 17) if self._kind == 0 else range(-32, 33)
        pool = [eighth / 8 for eighth in eighths]
        if self._literals:
            pool = [*pool[::8], *self._literals]
        return self._random.choices(pool, k=count)

    def constant(self, constant: Constant) -> Scalar:
        if constant.type.kind == "Bool":
            return self._random.random() < 0.5
        return self._floats(1)[0] if constant.type.kind == "Float" else self._random.randint(1, 4)


def literals(module: Module) -> list[float]:
    """Return the module's finite constants."""
    values = (constant.constant_value or 0 for constant in module.find("OpConstant"))
    return sorted({value for value in values if math.isfinite(value)})
