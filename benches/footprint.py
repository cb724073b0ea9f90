"""Peak memory, and the time that a new process takes to start."""

import os
import resource
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import inputs
import spvkit
from marks import Row, met
from memory import peak_bytes
from peer import Peer
from support import shapes

_ROUNDS = 9
_BYTES_MARK = 8
_TIME_IMPORT = "from time import process_time as t; a = t(); import spvkit; print(t() - a)"


def rows() -> Iterator[Row]:
    if inputs.large():
        yield _memory_row("load and save", _load_and_save, ())
        yield _memory_row("load, `legalize`, save", _legalize, (b"--legalize-hlsl",))
    with TemporaryDirectory() as scratch:
        seconds = min(float(_python(scratch, "-c", _TIME_IMPORT)) for _ in range(_ROUNDS))
        yield _time_row("`import spvkit`", "", seconds, 50)
        source, output = Path(scratch, "small.spv"), Path(scratch, "out")
        spvkit.assemble(shapes.skeleton(shapes.diamonds(20))).save(source)
        for target in ("vulkan", "webgpu"):
            command = ("translate", "--target", target, str(source), "-o")
            seconds = min(
                _command_time(scratch, *command, f"{output}{target}{n}") for n in range(_ROUNDS)
            )
            yield _time_row(f"`spvkit translate --target {target}`", "1 small", seconds, 150)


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


def _time_row(work: str, source: str, seconds: float, mark: int) -> Row:
    time = f"{seconds * 1000:.0f} ms"
    return work, source, time, "", "", time, f"under {mark} ms", met(seconds * 1000 < mark)


def _command_time(cache: str, *arguments: str) -> float:
    before = _time_of_children()
    _python(cache, "-m", "spvkit", *arguments)
    return _time_of_children() - before


def _time_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _python(cache: str, *arguments: str) -> bytes:
    """An installed package has its bytecode, which here the first run leaves in `cache`."""
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": cache}
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, check=True).stdout
