"""The progress bar, for a terminal. It imports rich only when it is drawn."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from spvkit._processes.limits import threads_that_fit, try_start

_REFRESH_SECONDS = 0.2


@contextmanager
def progress_bar(total: int, statuses: Mapping[str, int]) -> Iterator[None]:
    """A thread reads the counts as they grow, so the bar costs nothing for each file."""
    is_over = threading.Event()
    thread = threading.Thread(target=_draw, args=(total, statuses, is_over), daemon=True)
    # Where threads or memory are short, the work needs them more.
    is_drawn = threads_that_fit() > 0 and try_start(thread)
    try:
        yield
    finally:
        is_over.set()
        if is_drawn:
            thread.join()


def _draw(total: int, statuses: Mapping[str, int], is_over: threading.Event) -> None:
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.description}", style="red"),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    task = bar.add_task("", total=total)
    with bar:
        is_last = False
        while not is_last:
            is_last = is_over.wait(_REFRESH_SECONDS)
            counts = dict(statuses)
            failed = f"{counts['failed']} failed" if "failed" in counts else ""
            bar.update(task, completed=sum(counts.values()), description=failed, refresh=True)
