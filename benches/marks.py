"""A row of the throughput table: a figure beside the mark that it should meet."""

from collections.abc import Sequence

HEADING = ("Work", "Input", "spvkit", "Against", "Its figure", "Result", "Mark", "Met")
Row = Sequence[str]


def speed_row(work: str, source: str, against: str, seconds: Sequence[float], mark: int) -> Row:
    ours, theirs = (f"{one * 1000:,.1f} ms" for one in seconds)
    ratio = seconds[1] / seconds[0]
    return work, source, ours, against, theirs, f"{ratio:.1f} times", f"{mark}", met(ratio >= mark)


def met(is_met: bool) -> str:
    return "yes" if is_met else "**no**"
