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
    if inputs.large():
        yield _memory_row("load and save", _load_and_save, ())
        yield _memory_row("load, `legalize`, save", _legalize, (b"--legalize-hlsl",))


def _memory_row(title: str, work: Callable[[bytes], object], flags: tuple[bytes, ...]) -> Row:
    sides = (partial(_our_work, work), partial(_their_work, flags))
    ours, theirs = (peak_bytes(side) / len(inputs.large()[0]) for side in sides)
    cells = (f"{ours:.1f}", "the same work", f"{theirs:.1f}", f"{ours:.1f} bytes a byte")
    mark = f"at most {_BYTES_MARK}", met(ours <= _BYTES_MARK)
    return f"Peak memory: {title}", "libclc", *cells, *mark


def _our_work(work: Callable[[bytes], object]) -> Callable[[], object]:
    return partial(work, *inputs.large())


def _their_work(flags: tuple[bytes, ...]) -> Callable[[], object]:
    return partial(Peer().optimize, *inputs.large(), *flags)


def _load_and_save(binary: bytes) -> bytes:
    return spvkit.load(binary).to_bytes()


def _legalize(binary: bytes) -> bytes:
    module = spvkit.load(binary)
    spvkit.legalize(module)
    return module.to_bytes()
