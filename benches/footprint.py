"""Peak memory."""

from collections.abc import Callable, Iterator
from functools import partial

import inputs
import spvkit
from marks import Row, met
from memory import peak_bytes
from peer import Peer

_BYTES_MARK = 8


def rows() -> Iterator[Row]:
    if not inputs.large():
        return
    ours, theirs = (peak_bytes(side) / len(inputs.large()[0]) for side in (_our_work, _their_work))
    cells = (f"{ours:.1f}", "the same work", f"{theirs:.1f}", f"{ours:.1f} bytes a byte")
    mark = f"at most {_BYTES_MARK}", met(ours <= _BYTES_MARK)
    yield "Peak memory: load and save", "libclc", *cells, *mark


def _our_work() -> Callable[[], object]:
    [binary] = inputs.large()
    return lambda: spvkit.load(binary).to_bytes()


def _their_work() -> Callable[[], object]:
    return partial(Peer().optimize, *inputs.large())
