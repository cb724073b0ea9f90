"""spvkit against SPIRV-Tools in the same process, and then its other marks."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import TypeVar

import crates
import footprint
import inputs
import spvkit
from marks import HEADING, Row, speed_row
from peer import Peer
from peer_survival import survivors
from support import corpus
from timing import best_times, print_table

_T = TypeVar("_T")
_ROUNDS = 7
_LEGALIZING_ROUNDS = 3
# The flags that get the most modules through wgpu.
_WEBGPU_RECIPE = b"""
    --strip-nonsemantic --freeze-spec-const --fold-spec-const-op-composite
    --split-combined-image-sampler -O --replace-desc-array-access-using-var-index -O
    --descriptor-array-scalar-replacement --resolve-binding-conflicts --trim-capabilities""".split()
_WEBGPU_MARK = 5


def report() -> None:
    peer, small, large = Peer(), inputs.small(), inputs.large()
    print(f"\nAgainst {peer.version}, with its validator off. Times are for all of the input.")
    rows = chain(
        _conversions(peer, small, compact_mark=5),
        _conversions(peer, large, compact_mark=10),
        _translating(peer, inputs.binaries(corpus.webgpu_candidates())),
        crates.parsing_rows(),
        footprint.rows(),
    )
    print_table(HEADING, rows)


def _conversions(peer: Peer, binaries: list[bytes], compact_mark: int) -> Iterator[Row]:
    if not binaries:
        return

    def row(work: str, against: str, mark: int, *sides: Callable[[], object]) -> Row:
        return speed_row(
            work, inputs.title(len(binaries)), against, best_times(sides, _ROUNDS), mark
        )

    yield row(
        "Load and save",
        "its optimizer, with no passes",
        10,
        _each(binaries, lambda binary: spvkit.load(binary).to_bytes()),
        _each(binaries, peer.optimize),
    )
    yield row(
        "Load, `compact-ids`, save",
        "`--compact-ids`",
        compact_mark,
        _each(binaries, _compact),
        _each(binaries, lambda binary: peer.optimize(binary, b"--compact-ids")),
    )
    for raw_ids, style in ((True, "raw ids"), (False, "names")):
        yield row(
            f"Disassemble, {style}",
            "`spvBinaryToText`",
            5,
            _each(binaries, partial(_disassemble, raw_ids=raw_ids)),
            _each(binaries, partial(peer.disassemble, raw_ids=raw_ids)),
        )
        texts = [peer.disassemble(binary, raw_ids) for binary in binaries]
        yield row(
            f"Assemble, {style}",
            "`spvTextToBinary`",
            5,
            _each([text.decode() for text in texts], lambda text: spvkit.assemble(text).to_bytes()),
            _each(texts, peer.assemble),
        )


def _translating(peer: Peer, binaries: list[bytes]) -> Iterator[Row]:
    """Only modules that both sides finish count: a refusal is quick."""

    def ours(binary: bytes) -> bytes:
        module = spvkit.load(binary)
        spvkit.legalize(module, "webgpu")
        return module.to_bytes()

    def theirs(binary: bytes) -> bytes:
        return peer.optimize(binary, *_WEBGPU_RECIPE)

    if shared := survivors([binary for binary in binaries if _succeeds(ours, binary)], theirs):
        times = best_times([_each(shared, ours), _each(shared, theirs)], _LEGALIZING_ROUNDS)
        work = "Load, `legalize` for `webgpu`, save"
        against = "its recipe for wgpu, which also optimizes"
        yield speed_row(work, inputs.title(len(shared)), against, times, _WEBGPU_MARK)


def _succeeds(work: Callable[[bytes], object], binary: bytes) -> bool:
    try:
        work(binary)
    except (spvkit.RefusalError, spvkit.CheckError):
        return False
    return True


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
