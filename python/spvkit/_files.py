"""Reads files, and writes them whole or not at all."""

from __future__ import annotations

import errno
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import BinaryIO, TextIO, TypeAlias

from spvkit.errors import Diagnostic, Error, FileError, _MissingFileError

StrPath: TypeAlias = "str | os.PathLike[str]"


def read(path: StrPath) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise file_error("read", path, error) from error


def read_standard_input() -> bytes:
    try:
        return _binary(sys.stdin).read()
    except OSError as error:
        raise file_error("read", "<stdin>", error) from error


def write_standard_output(data: bytes) -> None:
    try:
        stream = _binary(sys.stdout)
        stream.write(data)
        stream.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise file_error("write", "<stdout>", error) from error


def _binary(stream: TextIO | None) -> BinaryIO:
    if stream is None:
        raise OSError(errno.EBADF, "it is closed")
    return stream.buffer


def write(path: StrPath, data: bytes) -> None:
    """Replace a file in one step, keeping its permissions, and making its folder if need be."""
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            # A device or a pipe must be written to, never replaced.
            with open(path, "wb") as file:
                file.write(data)
        else:
            _replace(os.path.realpath(path) if os.path.islink(path) else os.fspath(path), data)
    except OSError as error:
        raise file_error("write", path, error) from error


def _replace(path: str, data: bytes) -> None:
    folder, name = os.path.split(path)
    if not name:
        raise OSError(errno.EISDIR, "the path has no file name")
    folder = folder or os.curdir
    os.makedirs(folder, exist_ok=True)
    temporary = os.path.join(folder, f".spvkit-{os.urandom(8).hex()}.tmp")
    try:
        with open(temporary, "xb") as file:
            file.write(data)
        with suppress(OSError):
            os.chmod(temporary, stat.S_IMODE(os.stat(path).st_mode))
        os.replace(temporary, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary)
        raise


def file_error(verb: str, path: StrPath, cause: OSError) -> FileError:
    kind = _MissingFileError if isinstance(cause, FileNotFoundError) else FileError
    message = f"cannot {verb} it: {cause.strerror or cause}"
    error = kind(Diagnostic(code=f"cannot-{verb}", message=message, file=os.fspath(path)))
    error.errno = cause.errno
    return error


@contextmanager
def blaming(path: StrPath) -> Iterator[None]:
    """Name this file in the diagnostics of any error that names none."""
    try:
        yield
    except Error as error:
        error.args = error.diagnostics = tuple(
            replace(diagnostic, file=diagnostic.file or os.fspath(path))
            for diagnostic in error.diagnostics
        )
        raise
