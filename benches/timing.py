"""Measures CPU time, and prints tables."""

import gc
import time
from collections.abc import Callable, Iterable, Sequence


def best_times(works: Sequence[Callable[[], object]], rounds: int) -> list[float]:
    """Return the least CPU time of each piece of work. They take turns, so drift hits all alike."""
    best = [float("inf")] * len(works)
    gc.disable()
    for _ in range(rounds):
        for index, work in enumerate(works):
            started = time.process_time()
            work()
            best[index] = min(best[index], time.process_time() - started)
    gc.enable()
    return best


def print_table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print Markdown, a row at a time."""
    print(f"\n| {' | '.join(heading)} |\n|{' --- |' * len(heading)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
