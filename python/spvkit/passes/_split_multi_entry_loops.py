from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from spvkit import _native
from spvkit.errors import Diagnostic, RefusalError, _usage_error
from spvkit.ir import Block, Function, Instruction, Module
from spvkit.passes._base import Pass, counted, option

# A copy can make another loop shared, and a loop around a shared one waits for it.
_MOST_ROUNDS = 8
# In budgets: all the copies of one loop, and a function's spare for loops that became shared.
_COPIES_OF_ONE_LOOP = 16
_SPARE = 4
# More than a module has ids for.
_UNLIMITED = 1 << 22

_BUDGET_HINT = "raise max-blocks, or let the structurize pass repair it"
_HINT = "the structurize pass repairs it without a copy"


@dataclass(frozen=True)
class SplitMultiEntryLoops(Pass):
    """Give each entry of a shared loop its own copy, so that the loop needs no selector."""

    max_blocks: int = option(96, "the most blocks in one copy")

    def __post_init__(self) -> None:
        if self.max_blocks < 0:
            raise _usage_error(f"max-blocks cannot be negative, and is {self.max_blocks}")

    def apply(self, module: Module) -> list[Diagnostic]:
        budget = min(self.max_blocks, _UNLIMITED)
        found = _native.shared_loops(module._handle, None, budget)
        refused = {
            one["function"]: Diagnostic(**one["obstacle"]) for one in found if one["obstacle"]
        }
        while True:
            chosen = [one for one in found if one["function"] not in refused]
            try:
                notes = _split(module, chosen, budget) if chosen else []
            except RefusalError as error:
                # The structurizer may yet manage a function whose copies cannot be made.
                why, functions = error.diagnostics[0], [one["function"] for one in chosen]
                named = [
                    slot for slot in functions if Function(module, slot)._label == why.function
                ]
                refused |= dict.fromkeys(named or functions, why)
            else:
                return notes + [_refusal_note(module, *item) for item in refused.items()]


def _split(module: Module, found: list[_native.SharedLoops], budget: int) -> list[Diagnostic]:
    splitters = {one["function"]: _Splitter.of(module, one, budget) for one in found}
    with module.transaction():
        for number in range(_MOST_ROUNDS + 1):
            changed = [
                one["function"]
                for one in found
                if splitters[one["function"]].split(one["loops"], is_over=number == _MOST_ROUNDS)
            ]
            found = _native.shared_loops(module._handle, changed, budget)
        if finished := [slot for slot, splitter in splitters.items() if splitter.needs_mending]:
            _native.mend(module._handle, finished)
    return [note for splitter in splitters.values() for note in splitter.notes()]


@dataclass
class _Splitter:
    """Decides on the shared loops of one function."""

    function: Function
    budget: int
    waiting: set[int]
    """The loops that the input shared and that are not yet split, by the block that is entered."""
    spare: int
    """The blocks left for any others, which would multiply along a chain of loops."""
    done: list[tuple[int, str]] = field(default_factory=list)
    declined: dict[int, tuple[int, str, str]] = field(default_factory=dict)
    gave_up: bool = False

    @classmethod
    def of(cls, module: Module, found: _native.SharedLoops, budget: int) -> _Splitter:
        waiting = set(map(_entered_block, found["loops"]))
        return cls(Function(module, found["function"]), budget, waiting, _SPARE * budget)

    @property
    def needs_mending(self) -> bool:
        """A declined loop stays as it is. One that was given up on must not tempt a second run."""
        return bool(self.done) and (self.gave_up or not self.declined)

    def split(self, loops: list[_native.SharedLoop], is_over: bool) -> bool:
        """Copy as many of the loops as do not overlap, and return whether there were any."""
        regions, taken = [], set[int]()
        for loop in loops:
            blocks = self._extent(loop)
            if blocks and taken.isdisjoint(blocks) and self._pay(loop, len(blocks), is_over):
                taken.update(blocks)
                regions.append((blocks, loop["entries"]))
                copies = "1 copy" if (count := len(loop["entries"])) == 1 else f"{count} copies"
                self.done.append((loop["header"], f"{copies} of {counted(len(blocks), 'block')}"))
        if regions:
            _native.clone_regions(self.function._handle, self.function._slot, regions)
            # What is still shared will be found again.
            self.declined.clear()
            self.gave_up = False
        return bool(regions)

    def _extent(self, loop: _native.SharedLoop) -> list[int] | None:
        """Return the most blocks that may be copied with a loop, or decline it."""
        header, copies = loop["header"], len(loop["entries"])
        why = header, f"it has more than {counted(self.budget, 'block')} to copy", _BUDGET_HINT
        for extent in loop["extents"]:
            if (operation := extent["convergent"]) is not None:
                opcode = Instruction(self.function.module, operation).opcode
                why = operation, f"its {opcode} is convergent, and may not be copied", _HINT
            elif copies * len(extent["blocks"]) > _COPIES_OF_ONE_LOOP * self.budget:
                why = header, f"its {copies + 1} entries would need too many blocks", _BUDGET_HINT
            else:
                return extent["blocks"]
        self.declined.setdefault(header, why)
        return None

    def _pay(self, loop: _native.SharedLoop, size: int, is_over: bool) -> bool:
        cost, entered = size * len(loop["entries"]), _entered_block(loop)
        if is_over or (entered not in self.waiting and cost > self.spare):
            header = loop["header"]
            self.declined[header] = header, "its copies would keep multiplying", _BUDGET_HINT
            self.gave_up = True
            return False
        self.spare += cost if entered in self.waiting else -cost
        self.waiting.discard(entered)
        return True

    def notes(self) -> Iterator[Diagnostic]:
        module = self.function.module
        for header, what in self.done:
            block = Block(module, header)
            yield block._note("split-loop", f"split the loop at %{block.id}: added {what}")
        for header, (subject, reason, hint) in self.declined.items():
            message = f"declined the loop at %{Block(module, header).id}: {reason}"
            yield Instruction(module, subject)._note("declined-loop", message, hint)


def _entered_block(loop: _native.SharedLoop) -> int:
    return loop["entries"][0][0][1]


def _refusal_note(module: Module, function: int, why: Diagnostic) -> Diagnostic:
    message = f"declined its shared loops: {why.message}"
    return replace(
        why, code="declined-loop", message=message, function=Function(module, function)._label
    )
