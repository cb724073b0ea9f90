"""Compares the two versions of one entry point, round by round."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from spvkit._reflection import Reflection
from spvkit._verifying import analysis, probes
from spvkit._verifying.binding import (
    REPORT_HINT,
    Bindings,
    Contents,
    HostMapping,
    Source,
    arguments,
)
from spvkit._verifying.memory import Mismatch
from spvkit._verifying.runner import RunError, runner
from spvkit._verifying.values import Values, literals
from spvkit._verifying.verdict import Concluded, different, not_verified
from spvkit.errors import Error
from spvkit.ir import EntryPoint, Module
from spvkit.webgpu.passes.specialization.values import Scalar

_FEWEST_INVOCATIONS = 32
_SHORTEST_ARRAY = 256
_ELEMENTS_PER_INVOCATION = 4
_MOST_FAILED_ROUNDS = 2
_REPEATS = 3
# A rewrite may be this much slower without being taken to hang.
_SLOWDOWN = 4
_SHIFTS = (0, 3)
# Workgroup memory may hold what the last run left, so one value could go unnoticed.
_FILLERS = (3, 2)


@dataclass(frozen=True)
class Settings:
    mapping: HostMapping
    seed: int
    rounds: int
    groups: tuple[int, ...] | None
    timeout: float
    device: str | None


class Version(NamedTuple):
    """An entry point of a module as it will run, and of its copy with fixed sizes."""

    binary: bytes
    spec_ids: frozenset[int]
    entry: EntryPoint


class _Input(NamedTuple):
    number: int
    contents: Contents
    constants: Mapping[int, Scalar]
    groups: tuple[int, ...]


class Comparison:
    def __init__(self, before: Version, after: Version, settings: Settings) -> None:
        self.agreed = 0
        self.skipped: list[Concluded] = []
        self._rounding: Concluded | None = None
        self._before, self._after, self._settings = before, after, settings
        self._module = before.entry.module
        reflection = Reflection(self._module)
        size = reflection.interfaces[before.entry]["workgroup_size"]
        if size is None or 0 in size:
            message = "its workgroup size is not three positive constants"
            raise not_verified("unsupported-resource", message)
        self._size = size
        self._groups = settings.groups or self._own_groups()
        self._invocations = math.prod(self._size) * math.prod(self._groups)
        length = max(_SHORTEST_ARRAY, _ELEMENTS_PER_INVOCATION * self._invocations)
        self._bindings = Bindings(before.entry, after.entry, settings.mapping, length)
        # A host may set any that it was not told is frozen, even one that the rewrite lacks.
        frozen = settings.mapping.constants.keys() - after.spec_ids
        self._constants = [one for one in reflection.constants() if one.spec_id not in frozen]
        self._literals = literals(self._module)

    def _own_groups(self) -> tuple[int, ...]:
        axes = analysis.group_axes(self._before.entry)
        counts = max(3, _FEWEST_INVOCATIONS // math.prod(self._size)), 2, 2
        return tuple(count if axis in axes else 1 for axis, count in enumerate(counts))

    def run(self) -> None:
        """Return if the two agree, and otherwise raise the conclusion."""
        self._refuse_races()
        has_written, failures = False, 0
        for number in range(self._settings.rounds):
            try:
                has_written |= self._compare(self._input(number))
            except RunError as error:
                self.skipped.append(not_verified(f"original-{error.kind}", f"the original {error}"))
                failures += 1
                if number == 0 or failures == _MOST_FAILED_ROUNDS:
                    break
        if self._rounding:
            raise self._rounding
        if not has_written and self.skipped:
            raise self.skipped[-1]
        if not has_written:
            hint = "it may need other inputs: try more --rounds, or other --groups"
            raise not_verified("no-output", "the shader changed no buffer", hint)

    def _refuse_races(self) -> None:
        entry = self._before.entry
        if self._invocations == 1:
            return
        if store := analysis.lost_update(entry):
            raise _nondeterministic(f"all invocations update one address, at `{store}`")
        if self._reordered is None and (atomic := analysis.ordered_atomic(entry)):
            raise _nondeterministic(f"the order of invocations may show, at `{atomic}`")

    def _input(self, number: int) -> _Input:
        # Any bits will do only where none can be a loop's count or an index.
        is_wide = not analysis.has_loops(self._module) and self._clamped is None
        values = Values(self._settings.seed, number, self._literals, is_wide)
        # The first round runs one workgroup, and every other one takes the constants' defaults.
        varied = self._constants if number % 2 else ()
        constants = {one.spec_id: values.constant(one) for one in varied}
        groups = self._groups if number or self._settings.groups else (1, 1, 1)
        return _Input(number, self._bindings.fill(values), constants, groups)

    def _compare(self, given: _Input) -> bool:
        """Say whether the round shows the two to write the same."""
        runner().prepare(self._settings.device)
        started = time.monotonic()
        expected = self._run_original(given)
        is_slow = (time.monotonic() - started) * _SLOWDOWN > self._settings.timeout
        if not self._is_well_defined(given, expected, self._perturbed[given.number % len(_SHIFTS)]):
            return False
        if conclusion := self._difference(given, expected, is_slow):
            if conclusion.verification.code == "rounding":
                # A later round may still show a real difference.
                self._rounding = self._rounding or conclusion
                return False
            probes = (*self._perturbed, *[None] * _REPEATS)
            if all(self._is_well_defined(given, expected, probe) for probe in probes):
                raise conclusion
            return False
        self.agreed += 1
        return expected != given.contents

    def _difference(self, given: _Input, expected: Contents, is_slow: bool) -> Concluded | None:
        when = f"in round {given.number + 1}"
        if given.constants:
            when += f", with the constants {dict(sorted(given.constants.items()))}"
        kept = {key: given.constants[key] for key in given.constants.keys() & self._after.spec_ids}
        try:
            found = self._run(self._after.binary, self._bindings.new_sources, given, kept)
        except RunError as error:
            if error.kind == "timeout" and is_slow:
                message = f"the rewrite {error}, and the original only just does"
                return not_verified("too-slow", message, "give a longer --timeout")
            return different(f"rewrite-{error.kind}", f"{when}, the rewrite {error}")
        if not (mismatches := self._bindings.mismatches(expected, found)):
            return None
        large = [one for one in mismatches if not (one.is_slight and self._rounds_otherwise)]
        first = (large or mismatches)[0]
        message = f"{first}, {when}"
        if not large:
            return not_verified("rounding", f"{message}, which may be only rounding")
        if self._rounds_otherwise and self._depends_on_denormals(given, expected):
            return not_verified("rounding", f"{message}, where a driver may flush denormals")
        lost = ", ".join(map(str, sorted(given.constants.keys() - kept)))
        hint = f"the rewrite lacks SpecId {lost}; {REPORT_HINT}" if lost else None
        return different("mismatch", message, hint, first.member)

    def _is_well_defined(self, given: _Input, expected: Contents, probe: bytes | None) -> bool:
        """Say no if this input is to blame for a change of result, and raise if the shader is."""

        def changed_by(probe: bytes | None) -> list[Mismatch]:
            return self._bindings.mismatches(expected, self._run_original(given, probe))

        if not (changes := changed_by(probe)):
            return True
        if self._clamped and changed_by(self._clamped) and not changed_by(None):
            message = "the inputs make the original index out of bounds"
            self.skipped.append(not_verified("out-of-bounds", message, "try other --groups"))
            return False
        member = changes[0].member
        if self._reads_undefined(given):
            raise _nondeterministic(f"{member} depends on memory that is not initialized")
        hint = "if it is meant for one workgroup, give --groups 1" if given.number else None
        raise _nondeterministic(f"{member} depends on the order or timing of invocations", hint)

    def _depends_on_denormals(self, given: _Input, expected: Contents) -> bool:
        """A small integer that the shader takes for a float's bits is one."""
        probe = self._probe(lambda module, _: probes.replace_denormals(module))
        return bool(probe and self._bindings.mismatches(expected, self._run_original(given, probe)))

    def _reads_undefined(self, given: _Input) -> bool:
        if not all(self._filled):
            return False
        first, second, again = (
            self._run_original(given, one) for one in (*self._filled, self._filled[0])
        )
        return first == again != second

    def _run_original(self, given: _Input, probe: bytes | None = None) -> Contents:
        # A probe has the target's values for its defaults already.
        pinned = {} if probe else self._settings.mapping.constants
        pinned = {key: pinned[key] for key in pinned.keys() & self._before.spec_ids}
        binary, sources = probe or self._before.binary, self._bindings.old_sources
        return self._run(binary, sources, given, {**pinned, **given.constants})

    def _run(
        self,
        binary: bytes,
        sources: Mapping[Source, Source],
        given: _Input,
        constants: Mapping[int, Scalar],
    ) -> Contents:
        call = arguments(sources, given.contents)
        call.update(groups=given.groups, specialization=constants)
        call.update(entry_point=self._before.entry.name)
        written = runner().run(binary, call, self._settings.device, self._settings.timeout)
        return {**given.contents, **{sources[place]: data for place, data in written.items()}}

    def _probe(self, change: Callable[[Module, EntryPoint], object]) -> bytes | None:
        """Return a changed copy of the original, unless the change is refused or is none."""
        copy = self._module.copy()
        try:
            change(copy, EntryPoint(copy, self._before.entry._slot))
        except Error:
            return None
        return None if (binary := copy.to_bytes()) == self._module.to_bytes() else binary

    @cached_property
    def _rounds_otherwise(self) -> bool:
        old, new = map(analysis.float_operations, (self._module, self._after.entry.module))
        return old != new

    @cached_property
    def _clamped(self) -> bytes | None:
        return self._probe(lambda module, _: probes.clamp_indices(module))

    @cached_property
    def _filled(self) -> list[bytes | None]:
        def filled(value: int) -> bytes | None:
            return self._probe(lambda _, entry: probes.fill_undefined(entry, self._size, value))

        return [filled(value) for value in _FILLERS]

    @cached_property
    def _reordered(self) -> bytes | None:
        # A subgroup's results rightly depend on which invocations it holds.
        if analysis.has_subgroups(self._module):
            return None
        return self._probe(lambda _, entry: probes.reorder_invocations(entry, self._size, 0))

    @cached_property
    def _perturbed(self) -> list[bytes | None]:
        """All the changes at once, in two ways."""

        def perturbed(shift: int, filler: int) -> bytes | None:
            def change(module: Module, entry: EntryPoint) -> None:
                if self._invocations > 1:
                    probes.count_atomically(module)
                if self._clamped:
                    probes.clamp_indices(module)
                if self._reordered:
                    probes.reorder_invocations(entry, self._size, shift)
                if all(self._filled):
                    probes.fill_undefined(entry, self._size, filler)

            return self._probe(change)

        return [perturbed(*pair) for pair in zip(_SHIFTS, _FILLERS, strict=True)]


def _nondeterministic(reason: str, hint: str | None = None) -> Concluded:
    return not_verified("nondeterministic", f"the original is nondeterministic: {reason}", hint)
