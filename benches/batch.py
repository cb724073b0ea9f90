"""`translate` as a command: speed, workers and growth. Times are wall times."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import spvkit
from support import shapes
from support.batches import VALID, marked
from support.command import SCRIPTS
from timing import print_table

_ROUNDS = 3
_REPAIRED_BLOCKS = 100
# A process's peak memory starts at its parent's, so a small process starts the command.
_MEASURE = """\
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stderr=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def report(files: int = 10_000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        print_table(("Batch", "First", "Second", "Ratio"), _rows(Path(folder), files))


def _rows(root: Path, files: int) -> Iterator[Sequence[str]]:
    small = _corpus(root / "small", VALID, files)
    seconds, memory = _translate(small, 2)
    theirs = min(_xargs(small) for _ in range(_ROUNDS))
    yield _row(f"{files:,} files: `xargs -P2 spirv-opt`, `translate`", theirs, seconds, "s")

    broken = spvkit.assemble(shapes.skeleton(shapes.double_breaks(_REPAIRED_BLOCKS)))
    repairs = _corpus(root / "repairs", bytes(broken), files)
    one, two = (_translate(repairs, jobs)[0] for jobs in (1, 2))
    yield _row(f"{files:,} files that need repairs: one worker, two", one, two, "s")

    more_seconds, more_memory = _translate(_corpus(root / "large", VALID, 10 * files), 2)
    sizes = f"{10 * files:,} files, {files:,}"
    yield _row(f"Time: {sizes}", more_seconds, seconds, "s")
    yield _row(f"Peak memory of any process: {sizes}", more_memory, memory, "MiB")


def _row(name: str, first: float, second: float, unit: str) -> Sequence[str]:
    return name, f"{first:.2f} {unit}", f"{second:.2f} {unit}", f"{first / second:.2f}"


def _corpus(folder: Path, binary: bytes, count: int) -> Path:
    folder.mkdir()
    for number in range(count):
        (folder / f"shader-{number:07}.spv").write_bytes(marked(number, binary))
    return folder


def _new_output(corpus: Path) -> Path:
    """None is deleted until the end, since ext4 is slow to make files after many deletions."""
    os.sync()
    return Path(tempfile.mkdtemp(dir=corpus.parent))


def _translate(corpus: Path, jobs: int) -> tuple[float, float]:
    """Return the least time, and the memory that run took."""
    cache, runs = str(corpus.parent / "cache"), []
    # An installed package has its bytecode, which here the first run leaves in the cache.
    bytecode = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": cache}
    for _ in range(_ROUNDS):
        output = _new_output(corpus)
        command = [SCRIPTS / "spvkit", "translate", corpus, "-o", output, f"-j{jobs}"]
        said = subprocess.check_output(
            [sys.executable, "-S", "-c", _MEASURE, *command, "--target", "vulkan"],
            env={**os.environ, **bytecode, "XDG_CACHE_HOME": cache},
        )
        seconds, kibibytes = map(float, said.split())
        runs.append((seconds, kibibytes / 1024))
    return min(runs)


def _xargs(corpus: Path) -> float:
    optimizer = shutil.which("spirv-opt") or sys.exit("spirv-opt is not on PATH")
    output, names = _new_output(corpus), "\n".join(os.listdir(corpus))
    command = ["xargs", "-P2", "-I{}", optimizer, "--legalize-hlsl", "{}", "-o", f"{output}/{{}}"]
    started = time.perf_counter()
    subprocess.run(command, input=names, text=True, cwd=corpus, check=True)
    return time.perf_counter() - started
