from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from spvkit.errors import Diagnostic, RefusalError
from spvkit.ir import Block, Function, Instruction, Module
from spvkit.rewrite import (
    FunctionLoops,
    Pass,
    SharedLoop,
    clone_regions,
    counted,
    option,
    repair_structure,
    shared_loops,
    usage_error,
)

# A copy can make another loop shared, and a loop around a shared one waits for it.
_MOST_ROUNDS = 8
# In budgets: all the copies of one loop, and what a function may copy beyond its due.
_COPIES_OF_ONE_LOOP = 16
_SPARE = 4
# More than a module has ids for.
_UNLIMITED = 1 << 22

_BUDGET_HINT = "raise max-blocks, or let the structurize pass repair it"
_MULTIPLYING = "its copies would keep multiplying"
_CONVERGENT_HINT = "the structurize pass repairs it without a copy"


@dataclass(frozen=True)
class SplitMultiEntryLoops(Pass):
    """Give each entry of a shared loop its own copy, so that the loop needs no selector."""

    takes_any_module = True

    max_blocks: int = option(96, "the most blocks in one copy")

    def __post_init__(self) -> None:
        if self.max_blocks < 0:
            raise usage_error(f"max-blocks cannot be negative, and is {self.max_blocks}")

    @property
    def only_repairs(self) -> bool:
        return True

    def apply(self, module: Module) -> list[Diagnostic]:
        budget = min(self.max_blocks, _UNLIMITED)
        found = shared_loops(module, budget)
        if not found:
            return []
        refused = {one.function: one.obstacle for one in found if one.obstacle}
        while True:
            chosen = [one for one in found if one.function not in refused]
            try:
                notes = _split(module, chosen, budget) if chosen else []
            except RefusalError as error:
                # The structurizer may yet manage a function whose copies cannot be made.
                why, functions = error.diagnostics[0], [one.function for one in chosen]
                named = [function for function in functions if _label(function) == why.function]
                refused |= dict.fromkeys(named or functions, why)
            else:
                return notes + [_refusal_note(*item) for item in refused.items()]


def _split(module: Module, found: list[FunctionLoops], budget: int) -> list[Diagnostic]:
    splitters = {one.function: _Splitter(one, budget) for one in found}
    with module.transaction():
        for number in range(_MOST_ROUNDS + 1):
            changed = [
                one.function
                for one in found
                if splitters[one.function].split(one.loops, is_over=number == _MOST_ROUNDS)
            ]
            if not changed:
                break
            found = shared_loops(module, budget, changed)
        # The repair may remove dead blocks that the notes are about.
        notes = [note for splitter in splitters.values() for note in splitter.notes()]
        if finished := [one.function for one in splitters.values() if one.needs_repair]:
            repair_structure(module, finished)
    return notes


class _Declined(NamedTuple):
    subject: Instruction
    reason: str
    hint: str


class _Splitter:
    """Decides on the shared loops of one function."""

    def __init__(self, found: FunctionLoops, budget: int) -> None:
        self.function, self.budget = found.function, budget
        self.done: list[tuple[Block, str]] = []
        self.declined: dict[Block, _Declined] = {}
        # Copies multiply along chains of loops and in nested irreducible ones, so together they
        # may cost little more than twice what the input's own loops ask for.
        plain = [loop for loop in found.loops if not loop.is_nested_irreducible]
        chosen = [(loop, self._blocks_to_copy(loop)) for loop in plain]
        asked = sum(_cost(loop, blocks) for loop, blocks in chosen if isinstance(blocks, list))
        self.allowance = 2 * asked + _SPARE * budget

    @property
    def needs_repair(self) -> bool:
        """A declined loop stays as it is, unless a second run would take it up."""
        gave_up = any(why.reason == _MULTIPLYING for why in self.declined.values())
        return bool(self.done) and (gave_up or not self.declined)

    def split(self, loops: list[SharedLoop], is_over: bool) -> bool:
        """Copy as many of the loops as do not overlap, and return whether there were any."""
        regions, taken = [], set[int]()
        for loop in loops:
            header, blocks = loop.header, self._blocks_to_copy(loop)
            if isinstance(blocks, _Declined):
                self.declined.setdefault(header, blocks)
            elif is_over or _cost(loop, blocks) > self.allowance:
                self.declined[header] = _Declined(header.instruction, _MULTIPLYING, _BUDGET_HINT)
            elif taken.isdisjoint(blocks):
                taken.update(blocks)
                self.allowance -= _cost(loop, blocks)
                regions.append((blocks, loop.entries))
                copies = "1 copy" if (count := len(loop.entries)) == 1 else f"{count} copies"
                self.done.append((header, f"{copies} of {counted(len(blocks), 'block')}"))
        if regions:
            clone_regions(self.function, regions)
            # What is still shared will be found again.
            self.declined.clear()
        return bool(regions)

    def _blocks_to_copy(self, loop: SharedLoop) -> list[int] | _Declined:
        """Return the most blocks that may be copied with a loop, or why none may."""
        subject, hint = loop.header.instruction, _BUDGET_HINT
        why = _Declined(subject, f"it has more than {counted(self.budget, 'block')} to copy", hint)
        for region in loop.regions:
            if (operation := region.convergent) is not None:
                why = _Declined(
                    operation, f"its {operation.opcode} is convergent", _CONVERGENT_HINT
                )
            elif _cost(loop, region.blocks) > _COPIES_OF_ONE_LOOP * self.budget:
                why = _Declined(subject, f"it has {len(loop.entries) + 1} entries", hint)
            else:
                return region.blocks
        return why

    def notes(self) -> Iterator[Diagnostic]:
        for header, what in self.done:
            yield header.diagnostic("split-loop", f"split the loop at %{header.id}: added {what}")
        for header, (subject, reason, hint) in self.declined.items():
            message = f"declined the loop at %{header.id}: {reason}"
            yield subject.diagnostic("declined-loop", message, hint)


def _cost(loop: SharedLoop, blocks: list[int]) -> int:
    return len(loop.entries) * len(blocks)


def _refusal_note(function: Function, why: Diagnostic) -> Diagnostic:
    message = f"declined its shared loops: {why.message}"
    return replace(why, code="declined-loop", message=message, function=_label(function))


def _label(function: Function) -> str | None:
    """Return what a diagnostic calls a function."""
    return function.diagnostic("", "").function
