"""Tables that grow with the number of files, kept out of memory."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from hashlib import blake2b

from spvkit.errors import Diagnostic, FileError

DIGEST_SIZE = 16
_CACHE_KIB = 2000


@contextmanager
def scratch_database() -> Iterator[sqlite3.Connection]:
    """Open a database that spills to a nameless temporary file once it outgrows its cache."""
    try:
        # A stream of results may be started on one thread and finished on another.
        with closing(sqlite3.connect("", check_same_thread=False)) as database:
            database.executescript(
                f"""PRAGMA temp_store = FILE; PRAGMA journal_mode = OFF;
                PRAGMA cache_size = -{_CACHE_KIB}; PRAGMA temp.cache_size = -{_CACHE_KIB};"""
            )
            yield database
    except sqlite3.OperationalError as error:
        message = f"cannot keep the list of files in the temporary folder: {error}"
        hint = "set TMPDIR to a folder with free space"
        raise FileError(Diagnostic(code="cannot-write", message=message, hint=hint)) from error


def digest(data: bytes) -> bytes:
    """Return what stands for a content or a path in a table."""
    return blake2b(data, digest_size=DIGEST_SIZE).digest()


def encode_path(path: str) -> bytes:
    """SQLite's text cannot hold a name with undecodable bytes."""
    return path.encode("utf-8", "surrogatepass")


def decode_path(path: bytes) -> str:
    return path.decode("utf-8", "surrogatepass")
