"""Reads files, and writes them whole or not at all."""

from __future__ import annotations

import errno
import os
import select
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import BinaryIO, TextIO, TypeAlias

from spvkit import _native
from spvkit.errors import Diagnostic, Error, FileError, ParseError, _MissingFileError

StrPath: TypeAlias = "str | os.PathLike[str]"

BINARY: int = getattr(os, "O_BINARY", 0)
_NON_BLOCKING: int = getattr(os, "O_NONBLOCK", 0)
_LONGEST_POLL_SECONDS = 2_000_000
_TEMPORARY_PREFIX = ".spvkit-"
_TEMPORARY_SUFFIX = ".tmp"
_ATTEMPTS = 4


def read(path: StrPath, timeout: float | None = None) -> bytes:
    """Read a file with few calls, or a pipe within a time limit."""
    try:
        descriptor = os.open(path, os.O_RDONLY | BINARY | (_NON_BLOCKING if timeout else 0))
        try:
            status = os.fstat(descriptor)
            _require_small(status.st_size, path)
            if not stat.S_ISREG(status.st_mode):
                return _read_rest(descriptor, b"", path, timeout)
            data = os.read(descriptor, status.st_size + 1)
            return data if len(data) == status.st_size else _read_rest(descriptor, data, path, None)
        finally:
            os.close(descriptor)
    except MemoryError as error:
        raise file_error("read", path, OSError(errno.ENOMEM, "out of memory")) from error
    except (OSError, ValueError) as error:
        raise file_error("read", path, error) from error


def _read_rest(descriptor: int, start: bytes, path: StrPath, timeout: float | None) -> bytes:
    deadline = timeout and time.monotonic() + min(timeout, _LONGEST_POLL_SECONDS)
    data = bytearray(start)
    while True:
        if deadline:
            _await_data(descriptor, deadline)
        if not (chunk := os.read(descriptor, 1 << 16)):
            return bytes(data)
        data += chunk
        _require_small(len(data), path)


def _await_data(descriptor: int, deadline: float) -> None:
    if hasattr(select, "poll"):
        poll = select.poll()
        poll.register(descriptor, select.POLLIN)
        if not poll.poll(max(0, deadline - time.monotonic()) * 1000):
            raise OSError(errno.ETIMEDOUT, "it did not end within the time limit")


def _require_small(size: int, path: StrPath) -> None:
    """The native reader has this limit too, but must not be given more than memory holds."""
    if size > _native.MAX_BYTES:
        message = f"it is larger than {_native.MAX_BYTES >> 20} MiB, spvkit's limit"
        raise ParseError(Diagnostic(code="too-large", message=message, file=os.fspath(path)))


def read_standard_input() -> bytes:
    try:
        data = _binary(sys.stdin).read(_native.MAX_BYTES + 1)
    except OSError as error:
        raise file_error("read", "<stdin>", error) from error
    _require_small(len(data), "<stdin>")
    return data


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


def write(path: StrPath, data: bytes, *, follow_link: bool = True) -> None:
    """Replace a file in one step, keeping its owner and mode, and making its folder if need be.

    Without `follow_link`, a symbolic link is itself replaced.
    """
    try:
        target = os.fspath(path)
        old = _status(target, follow_symlinks=False)
        if old is not None and stat.S_ISLNK(old.st_mode):
            if not follow_link:
                return _replace(target, data, None)
            target, old = os.path.realpath(target), _status(target, follow_symlinks=True)
        if old is None or stat.S_ISREG(old.st_mode):
            _replace(target, data, old)
        else:
            # A device or a pipe must be written to, never replaced.
            with open(path, "wb") as file:
                file.write(data)
    except (OSError, ValueError) as error:
        raise file_error("write", path, error) from error


def _status(path: str, *, follow_symlinks: bool) -> os.stat_result | None:
    try:
        return os.stat(path, follow_symlinks=follow_symlinks)
    except FileNotFoundError:
        return None


def _replace(path: str, data: bytes, old: os.stat_result | None) -> None:
    name = os.path.basename(path)
    if not name:
        raise OSError(errno.EISDIR, "the path has no file name")
    folder = path.removesuffix(name)
    if old is None and _create_unseen(folder, path, data):
        return None
    # The folder may be missing, and another run may sweep the temporary file away.
    for _ in range(_ATTEMPTS - 1):
        try:
            return _replace_once(folder, path, data, old)
        except FileNotFoundError:
            os.makedirs(folder or os.curdir, exist_ok=True)
    return _replace_once(folder, path, data, old)


def _create_unseen(folder: str, path: str, data: bytes) -> bool:
    """Give a new file its name once it is whole, if Linux allows: it is faster, and kill-proof."""
    if sys.platform != "linux":
        return False
    try:
        descriptor = os.open(folder or os.curdir, os.O_WRONLY | os.O_TMPFILE, 0o666)
        try:
            write_all(descriptor, data)
            # Python follows the link in /proc only if it is given a folder, which goes unused.
            os.link(f"/proc/self/fd/{descriptor}", path, src_dir_fd=descriptor)
        finally:
            os.close(descriptor)
    except OSError:
        return False
    return True


def _replace_once(folder: str, path: str, data: bytes, old: os.stat_result | None) -> None:
    temporary = f"{folder}{_TEMPORARY_PREFIX}{os.urandom(8).hex()}{_TEMPORARY_SUFFIX}"
    try:
        descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL | BINARY, 0o666)
        try:
            write_all(descriptor, data)
        finally:
            os.close(descriptor)
        if old is not None:
            _copy_permissions(old, temporary)
        os.replace(temporary, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary)
        raise


def _copy_permissions(old: os.stat_result, path: str) -> None:
    if hasattr(os, "chown"):
        # Only root may give a file away, but any member of its group may keep that.
        for owner in (-1, old.st_uid):
            with suppress(OSError):
                os.chown(path, owner, old.st_gid)
    # This comes last, since a change of owner clears the set-id bits.
    with suppress(OSError):
        os.chmod(path, stat.S_IMODE(old.st_mode))


def write_all(descriptor: int, data: bytes) -> None:
    written = os.write(descriptor, data)
    while written < len(data):
        written += os.write(descriptor, memoryview(data)[written:])


def identity(path: str) -> object:
    """Return something that is equal for all names of one file."""
    try:
        status = os.stat(path)
    except OSError:
        return os.path.abspath(path)
    return status.st_dev, status.st_ino


def is_temporary(name: str) -> bool:
    return name.startswith(_TEMPORARY_PREFIX) and name.endswith(_TEMPORARY_SUFFIX)


def sweep(folder: str) -> None:
    """Remove the temporary files that killed writers have left in a folder."""
    with suppress(OSError), os.scandir(folder or os.curdir) as entries:
        for entry in entries:
            if is_temporary(entry.name):
                with suppress(OSError):
                    os.unlink(entry.path)


def file_error(verb: str, path: StrPath, cause: OSError | ValueError) -> FileError:
    """A `ValueError` is for a path that the system cannot spell, such as one with a NUL."""
    if not isinstance(cause, OSError):
        cause = OSError(errno.EINVAL, f"it is no valid path ({cause})")
    kind = _MissingFileError if isinstance(cause, FileNotFoundError) else FileError
    message = f"cannot {verb} it: {cause.strerror or cause}"
    error = kind(Diagnostic(code=f"cannot-{verb}", message=message, file=os.fspath(path)))
    error.errno, error.strerror, error.filename = cause.errno, cause.strerror, os.fspath(path)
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
