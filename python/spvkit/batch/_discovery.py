"""Finds the inputs, and gives each its output path."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from spvkit import _native
from spvkit.errors import _usage_error

if TYPE_CHECKING:
    from spvkit.webgpu import Options

STANDARD_INPUT = "-"

# In a folder, a file with one of these is an input whatever it holds, so that damage is reported.
_SPIRV_SUFFIXES = (".spv", ".spvasm", ".spirv", ".spvt")
# These say only how a module is stored, and give way to the output's own suffix.
_FORM_SUFFIXES = (".asm", ".bin", ".c", ".dis", ".h", ".hex", ".hpp", ".inc", ".num", ".txt")
_SNIFFED_BYTES = 1 << 16


class Job(NamedTuple):
    input: str
    output: str
    data: bytes | None = None
    """The content, for standard input."""
    options: Options | None = None


def find_jobs(inputs: Iterable[str], output_dir: str, suffix: str, report: str | None) -> list[Job]:
    """Return one job for each input file, in a fixed order. Refuse outputs that would clash."""
    jobs = [
        Job(path, os.path.join(output_dir, _stem(relative) + suffix))
        for given in inputs
        for path, relative in expand(given, output_dir)
    ]
    if report is not None:
        _refuse_clash_with_report(jobs, report)
    return _without_repeats(jobs)


def expand(given: str, output_dir: str | None = None) -> Iterator[tuple[str, str]]:
    """Yield each file's path, and its place under the output folder."""
    if given == STANDARD_INPUT:
        yield given, "stdin"
    elif os.path.isdir(given):
        yield from _walk(given, output_dir and os.path.realpath(output_dir))
    else:
        yield given, os.path.basename(given)


def _walk(root: str, excluded: str | None) -> Iterator[tuple[str, str]]:
    # Each folder comes with the real paths of those above it, which a link must not lead back to.
    folders: list[tuple[str, str, tuple[str, ...]]] = [(root, "", ())]
    while folders:
        folder, relative, above = folders.pop()
        real = os.path.realpath(folder)
        if real in above or (above and real == excluded):
            continue
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError:
            # Reading it as an input fails in the same way, and puts that in the report.
            yield folder, relative
            continue
        inner = []
        for entry in entries:
            place = os.path.join(relative, entry.name)
            if os.path.isdir(entry.path) if entry.is_symlink() else entry.is_dir():
                if not entry.name.startswith("."):
                    inner.append((entry.path, place, (*above, real)))
            elif _is_input(entry):
                yield entry.path, place
        folders.extend(reversed(inner))


def _is_input(entry: os.DirEntry[str]) -> bool:
    # macOS leaves a file of this name beside each one that it copies.
    if entry.name.startswith("._"):
        return False
    is_file = os.path.isfile(entry.path) if entry.is_symlink() else entry.is_file()
    if entry.name.lower().endswith(_SPIRV_SUFFIXES):
        return is_file or not os.path.exists(entry.path)
    if not is_file:
        return False
    try:
        with open(entry.path, "rb") as file:
            return _native.is_spirv(file.read(_SNIFFED_BYTES))
    except OSError:
        return False


def _stem(name: str) -> str:
    """Strip `a.frag.spv.h` to `a.frag`."""
    for suffixes in (_FORM_SUFFIXES, _SPIRV_SUFFIXES):
        stem, suffix = os.path.splitext(name)
        if suffix.lower() in suffixes:
            name = stem
    return name


def _without_repeats(jobs: list[Job]) -> list[Job]:
    sources = [identity(job.input) for job in jobs]
    inputs = dict(zip(sources, jobs, strict=True))
    by_output: dict[str, tuple[object, Job]] = {}
    for source, job in zip(sources, jobs, strict=True):
        if overwritten := inputs.get(identity(job.output)):
            message = f"the output {job.output} would overwrite the input {overwritten.input}"
            raise _usage_error(message, "choose another output folder")
        other_source, other = by_output.setdefault(os.path.normcase(job.output), (source, job))
        if other_source != source:
            message = f"{other.input} and {job.input} would both be written to {job.output}"
            raise _usage_error(message, "rename one, or translate them into different folders")
    return [job for _, job in by_output.values()]


def _refuse_clash_with_report(jobs: list[Job], report: str) -> None:
    report_file = identity(report)
    for job in jobs:
        for role, path in (("input", job.input), ("output", job.output)):
            if identity(path) == report_file:
                message = f"the report {report} would overwrite the {role} {path}"
                raise _usage_error(message, "give --report a file of its own")


def identity(path: str) -> object:
    """Return something that is equal for all names of one file."""
    try:
        status = os.stat(path)
    except OSError:
        return os.path.abspath(path)
    return status.st_dev, status.st_ino
