"""What each pass changes, as a unified diff of the assembly."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import Match, SequenceMatcher

from spvkit import _native
from spvkit.ir import Module

# difflib is quadratic or worse, so it sees only the gaps between lines that occur once.
_LARGEST_GAP = 250_000


class History:
    """Follows one module through its edits. Each definition keeps the spelling that it had."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._names = _native.StableNames()
        self._lines = self._listing()

    def changes(self, old_title: str, new_title: str) -> Iterator[str]:
        """Yield the lines of the diff since the last call."""
        old, self._lines = self._lines, self._listing()
        if old != self._lines:
            yield from (f"--- {old_title}", f"+++ {new_title}", *_hunks(old, self._lines))

    def _listing(self) -> list[str]:
        return self._names.disassemble(self._module._handle).split("\n")[:-1]


def _hunks(old: Sequence[str], new: Sequence[str]) -> Iterator[str]:
    for group in _PatienceMatcher(old, new).get_grouped_opcodes():
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = group[0], group[-1]
        yield f"@@ -{_span(old_start, old_end)} +{_span(new_start, new_end)} @@"
        for tag, old_start, old_end, new_start, new_end in group:
            is_equal = tag == "equal"
            yield from (f"{' ' if is_equal else '-'}{line}" for line in old[old_start:old_end])
            yield from (f"+{line}" for line in new[new_start:new_end] if not is_equal)


def _span(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"


class _PatienceMatcher(SequenceMatcher[str]):
    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        super().__init__(None, (), ())
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[Match]:
        runs = [[0, 0, 0]]
        for old_start, new_start, size in self._matches():
            last = runs[-1]
            if (last[0] + last[2], last[1] + last[2]) == (old_start, new_start):
                last[2] += size
            elif size:
                runs.append([old_start, new_start, size])
        return [*(Match(*run) for run in runs), Match(len(self._old), len(self._new), 0)]

    def _matches(self) -> Iterator[tuple[int, int, int]]:
        old, new, left, right = self._old, self._new, 0, 0
        for old_end, new_end in [*_anchors(old, new), (len(old), len(new))]:
            for match in _within_gap(old[left:old_end], new[right:new_end]):
                yield left + match.a, right + match.b, match.size
            yield old_end, new_end, int(old_end < len(old))
            left, right = old_end + 1, new_end + 1


def _within_gap(old: Sequence[str], new: Sequence[str]) -> list[Match]:
    if old == new:
        return [Match(0, 0, len(old))]
    if len(old) * len(new) > _LARGEST_GAP:
        pairs = enumerate(zip(old, new, strict=False))
        return [Match(index, index, 1) for index, (left, right) in pairs if left == right]
    return SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()


def _anchors(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """Return the longest run of lines that occur once on each side, and in the same order."""
    old_counts, new_counts = Counter(old), Counter(new)
    places = {line: at for at, line in enumerate(old) if old_counts[line] == new_counts[line] == 1}
    pairs = [(places[line], at) for at, line in enumerate(new) if line in places]
    ends: list[tuple[int, int]] = []
    earlier: dict[tuple[int, int], tuple[int, int] | None] = {}
    for pair in pairs:
        length = bisect_left(ends, pair)
        earlier[pair] = ends[length - 1] if length else None
        ends[length : length + 1] = [pair]
    run = ends[-1:]
    while run and (previous := earlier[run[-1]]):
        run.append(previous)
    return run[::-1]
