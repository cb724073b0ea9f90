"""Where the `webgpu` target's time goes on the corpus."""

import gc
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from unittest.mock import patch

import inputs
import spvkit
from spvkit import _native
from spvkit.passes import _manager
from support import corpus
from timing import print_table

_ROUNDS = 3
_REST = "Loading, saving, scheduling, bindings and the host's report"
_PASSES = "Passes that are due, with their native queries and edits"
_NAGA = "naga: reading, validating and compiling"
_CHECK = "`check` before and after, and admission"
# None of these calls another.
_STAGES = (
    (_manager, "_apply", _PASSES),
    (_native, "validate_for_webgpu", _NAGA),
    (_native, "admit", _CHECK),
    (_native, "check", _CHECK),
)


def report() -> None:
    if not (binaries := list(filter(_legalize, inputs.binaries(corpus.webgpu_candidates())))):
        return
    seconds = min((_time_stages(binaries) for _ in range(_ROUNDS)), key=Counter.total)
    rows = (
        (stage, f"{spent * 1000:,.0f} ms", f"{spent / seconds.total():.0%}")
        for stage, spent in seconds.most_common()
    )
    print_table((f"`webgpu` on {inputs.title(len(binaries))}", "Time", "Share"), rows)


def _legalize(binary: bytes) -> bytes | None:
    module = spvkit.load(binary)
    with suppress(spvkit.RefusalError, spvkit.CheckError):
        spvkit.legalize(module, "webgpu")
        return module.to_bytes()
    return None


def _time_stages(binaries: Sequence[bytes]) -> Counter[str]:
    seconds: Counter[str] = Counter()
    with ExitStack() as patches:
        for owner, name, stage in _STAGES:
            timed = _timed(getattr(owner, name), stage, seconds)
            patches.enter_context(patch.object(owner, name, timed))
        gc.disable()
        patches.callback(gc.enable)
        started = time.perf_counter()
        for binary in binaries:
            _legalize(binary)
        seconds[_REST] = time.perf_counter() - started - seconds.total()
    return seconds


def _timed(work: Callable[..., object], stage: str, seconds: Counter[str]) -> Callable[..., object]:
    """Wall time, since reading the CPU clock takes as long as some stages."""

    def timed(*arguments: object) -> object:
        started = time.perf_counter()
        result = work(*arguments)
        seconds[stage] += time.perf_counter() - started
        return result

    return timed
