"""Reading, writing and renumbering, against SPIRV-Tools in the same process."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

import spvkit
from peer import Peer
from support import corpus
from timing import best_times, print_table

_T = TypeVar("_T")
_ROUNDS = 7


def report() -> None:
    peer = Peer()
    print(f"\nAgainst {peer.version}. Speeds are in MB/s of binary.")
    heading = ("Work", "Input", "spvkit", "SPIRV-Tools", "Ratio")
    print_table(
        heading, (row for name, binaries in _inputs() for row in _rows(peer, name, binaries))
    )


def _inputs() -> Iterator[tuple[str, list[bytes]]]:
    valid = [entry for entry in corpus.entries() if entry.is_valid]
    if valid:
        yield (
            f"{len(valid):,} small",
            [bytes(spvkit.load(entry.path, env=entry.env)) for entry in valid],
        )
    else:
        print("There is no corpus: set SPVKIT_CORPUS to measure small modules.")
    if large := os.environ.get("SPVKIT_LIBCLC"):
        yield "libclc", [Path(large).read_bytes()]
    else:
        print("There is no large module: set SPVKIT_LIBCLC to measure it.")


def _rows(peer: Peer, name: str, binaries: list[bytes]) -> Iterator[Sequence[str]]:
    megabytes = sum(map(len, binaries)) / 1e6

    def row(work: str, ours: Callable[[], object], theirs: Callable[[], object]) -> Sequence[str]:
        our_time, their_time = best_times([ours, theirs], _ROUNDS)
        speeds = (f"{megabytes / seconds:,.0f}" for seconds in (our_time, their_time))
        return work, name, *speeds, f"{their_time / our_time:.1f}"

    yield row(
        "Load and save",
        _each(binaries, lambda binary: spvkit.load(binary).to_bytes()),
        _each(binaries, peer.optimize),
    )
    yield row(
        "Load, `compact-ids`, save",
        _each(binaries, _compact),
        _each(binaries, lambda binary: peer.optimize(binary, b"--compact-ids")),
    )
    for raw_ids, style in ((True, "raw ids"), (False, "names")):
        yield row(
            f"Disassemble, {style}",
            _each(binaries, partial(_disassemble, raw_ids=raw_ids)),
            _each(binaries, partial(peer.disassemble, raw_ids=raw_ids)),
        )
        texts = [peer.disassemble(binary, raw_ids) for binary in binaries]
        yield row(
            f"Assemble, {style}",
            _each([text.decode() for text in texts], lambda text: spvkit.assemble(text).to_bytes()),
            _each(texts, peer.assemble),
        )


def _each(items: Sequence[_T], work: Callable[[_T], object]) -> Callable[[], None]:
    def run() -> None:
        for item in items:
            work(item)

    return run


def _compact(binary: bytes) -> bytes:
    module = spvkit.load(binary)
    spvkit.run(module, "compact-ids")
    return module.to_bytes()


def _disassemble(binary: bytes, raw_ids: bool) -> str:
    return spvkit.load(binary).disassemble(raw_ids)
