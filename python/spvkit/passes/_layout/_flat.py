"""The last resort: a type as bare scalars, which are found by arithmetic on their offsets."""

from __future__ import annotations

from functools import cached_property

from spvkit.ir import Layout, Type
from spvkit.passes._layout._code import Code, Index, refusal
from spvkit.passes._layout._measures import (
    UNIFORM_ALIGNMENT,
    count_of,
    distance_to,
    extent,
    part_at,
    parts_of,
    round_up,
    scalars_in,
    within,
)
from spvkit.passes._layout._shapes import Place, Same, Shape


class Flat(Shape):
    """A type, or a part of one, in a run of units. The pending index counts units."""

    def __init__(self, layout: Layout, run: Run) -> None:
        super().__init__(layout)
        self.run = run
        self.is_virtual = run is not self
        self._parts: dict[int, Flat] = {}

    def _make_type(self) -> Type:
        return self.run.stored

    def part(self, index: int) -> Shape:
        index = 0 if self.layout.element else index
        if index not in self._parts:
            self._parts[index] = Flat(part_at(self.layout, index), self.run)
        return self._parts[index]

    def step(self, place: Place, index: Index, code: Code) -> Place:
        if isinstance(index, int):
            units = distance_to(self.layout, index) // self.run.unit_size
            return place.into(self.part(index), pending=code.scaled_sum(place.pending, units, 1))
        units = distance_to(self.layout, 1) // self.run.unit_size
        return place.into(self.part(0), pending=code.scaled_sum(place.pending, index, units))


class Run(Flat):
    """The whole of a flattened type."""

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout, self)
        # An integer if there is one, so that its atomics need no other type.
        self.unit = min(scalars_in(layout), key=lambda scalar: scalar.type.kind != "Int")
        self.unit_size = self.alignment = self.unit.size or 1

    def candidates(self, place: Place, code: Code) -> dict[int, Place]:
        """Return where the scalar at a place is. If that takes a choice, the keys are to match."""
        raise NotImplementedError


class Units(Run):
    """An array of scalars, or for a uniform buffer one of 16-byte vectors."""

    def __init__(self, layout: Layout, is_packed: bool, fits: bool) -> None:
        super().__init__(layout)
        self._fits = fits
        self.is_packed = is_packed
        self.alignment = UNIFORM_ALIGNMENT if is_packed else self.unit_size
        self._lanes = self.alignment // self.unit_size
        self.size = round_up(extent(layout) or 0, self.alignment)
        self.is_possible = not self._obstacle

    @cached_property
    def _obstacle(self) -> str | None:
        scalars = scalars_in(self.layout)
        distances = [(one.stride or 0) | (one.offset or 0) for one in within(self.layout)]
        if not self.size:
            return "its size is not known"
        if not self._fits:
            return "it overlaps what follows it, or is not aligned even for its scalars"
        if any(one.size != self.unit_size or one.type.width is None for one in scalars):
            return "its scalars are not all numbers of one width"
        if any(distance % self.unit_size for distance in distances):
            return "its scalars are not aligned"
        if self.unit_size < 4 and (self.is_packed or len(scalars) > 1):
            return "its scalars are narrower than 32 bits"
        return None

    def _make_type(self) -> Type:
        if self._obstacle:
            message = f"%{self.type.id} must be laid out as bare scalars, but {self._obstacle}"
            raise refusal(self.type, "cannot-lay-out", message)
        module, unit = self.type.module, self.unit.type
        element = module.vector_type(unit, self._lanes) if self.is_packed else unit
        count = (self.size or 0) // self.alignment
        return module.array_type(element, count, stride=self.alignment)

    def candidates(self, place: Place, code: Code) -> dict[int, Place]:
        return {0: place.into(Same(self.unit), *self._indices(place.pending, code))}

    def _indices(self, position: Index, code: Code) -> tuple[Index, ...]:
        if not self.is_packed:
            return (position,)
        if isinstance(position, int):
            return divmod(position, self._lanes)
        shift, mask = self._lanes.bit_length() - 1, self._lanes - 1
        return (
            code.arithmetic("OpShiftRightLogical", position, shift),
            code.arithmetic("OpBitwiseAnd", position, mask),
        )


class PackedBlock(Units):
    """A uniform block whose only member is the array of vectors."""

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout, is_packed=True, fits=True)

    def _make_type(self) -> Type:
        block = self.type.module.add_struct_type(super()._make_type()).copy_annotations(self.type)
        block.set_member_name(0, "packed")
        return block.decorate("Offset", 0, member=0)

    def _indices(self, position: Index, code: Code) -> tuple[Index, ...]:
        return (0, *super()._indices(position, code))


class Spread(Run):
    """A vector or matrix as scalar members of the struct that held it.

    A uniform buffer can take no array in its place, and is never written.
    """

    def __init__(self, layout: Layout, holder: Shape, members: dict[int, int]) -> None:
        """`members` gives the holder's member for each distance in bytes."""
        super().__init__(layout)
        self._holder = holder
        self._members = {distance // self.unit_size: index for distance, index in members.items()}

    def _make_type(self) -> Type:
        return self._holder.stored

    def candidates(self, place: Place, code: Code) -> dict[int, Place]:
        known = place.pending
        positions = [known] if isinstance(known, int) and known in self._members else self._members
        return {one: place.into(Same(self.unit), self._members[one]) for one in positions}


def scalar_distances(layout: Layout) -> list[int]:
    """Return how far into a vector or matrix each scalar is, in order of address."""
    distances = [0]
    while parts_of(layout):
        steps = [distance_to(layout, index) for index in range(count_of(layout) or 0)]
        distances = [distance + step for distance in distances for step in steps]
        layout = part_at(layout, 0)
    return sorted(distances)
