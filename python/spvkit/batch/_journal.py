"""What earlier runs wrote to an output folder, kept in the user's cache.

It tells `resume` which outputs are still right, and a failed run which ones it may remove. A record
is added before its output is written, and counts only if the output matches it. So no moment of a
kill makes one wrong.
"""

from __future__ import annotations

import os
import sqlite3
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from typing import NamedTuple

from spvkit.batch._journal_v1 import read_records
from spvkit.batch._scratch import digest, encode_path
from spvkit.errors import Diagnostic

FORMAT_VERSION = 2

_SUFFIX = ".sqlite"
_VERSION_1_SUFFIX = ".journal"
_KEPT_SECONDS = 30 * 24 * 3600
_LOCK_SECONDS = 30
# `recipe` holds a record's cache key, and `subjects` its settables.
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS outputs (
    key BLOB PRIMARY KEY, recipe BLOB, digest BLOB, in_place INTEGER, line TEXT, subjects TEXT
);
CREATE INDEX IF NOT EXISTS migrated ON outputs (digest) WHERE recipe IS NULL;
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class Record(NamedTuple):
    key: bytes
    """The digest of the output's absolute path."""
    cache_key: bytes | None
    """`None` for a record of format 1."""
    digest: bytes
    in_place: bool
    line: str
    """Its line in the report, without the paths."""
    settables: str = "[]"


def key_of(output: str) -> bytes:
    return digest(encode_path(os.path.abspath(output)))


def append(path: str, records: Iterable[Record]) -> bool:
    """For a worker, which must not use its parent's connection. Return whether that worked."""
    try:
        with closing(_connect(path)) as database:
            _insert(database, records)
    except sqlite3.Error:
        return False
    return True


class Journal:
    def __init__(self, output_dir: str | None, warn: Callable[[Diagnostic], None]) -> None:
        self._warn = warn
        name = digest(encode_path(os.path.realpath(output_dir) if output_dir else "")).hex()
        stem = os.path.join(_cache_folder(), name)
        self._file = stem + _SUFFIX
        self.path: str | None = self._file
        """`None` once it is clear that this run's records cannot be kept."""
        try:
            self._database = _open(self._file)
        except (OSError, sqlite3.Error) as error:
            self._give_up(error)
            # An old journal may still be readable, and needs a table to go to.
            self._database = _connect("")
            self._database.executescript(_SCHEMA)
        if os.path.isfile(stem + _VERSION_1_SUFFIX):
            self._migrate(stem + _VERSION_1_SUFFIX)

    def _migrate(self, old: str) -> None:
        try:
            records = (Record(key, None, sum, False, line) for key, sum, line in read_records(old))
            _insert(self._database, records)
            if self.path:
                os.unlink(old)
        except FileNotFoundError:
            """Another run has just migrated it."""
        except (OSError, sqlite3.Error) as error:
            self._give_up(error)

    def find(self, output: str) -> Record | None:
        """Return an output's last record."""
        return self._select("key = ?", key_of(output))

    def find_migrated(self, content_digest: bytes) -> Record | None:
        """Return a record of format 1 for a rewritten file, by whichever path it was reached."""
        changed = """line LIKE '{"status": "changed"%'"""
        return self._select(f"recipe IS NULL AND digest = ? AND {changed}", content_digest)

    def _select(self, condition: str, value: bytes) -> Record | None:
        try:
            query = f"SELECT * FROM outputs WHERE {condition} LIMIT 1"
            rows = self._database.execute(query, [value]).fetchall()
        except sqlite3.Error as error:
            self._give_up(error)
            return None
        return Record(*rows[0]) if rows else None

    def add(self, record: Record) -> None:
        try:
            if self.path:
                _insert(self._database, [record])
        except sqlite3.Error as error:
            self._give_up(error)

    def _give_up(self, error: Exception) -> None:
        if self.path:
            self.path = None
            if _is_damage(error):
                with suppress(OSError):
                    os.unlink(self._file)
            message = f"no journal can be kept, so this run cannot be resumed: {error}"
            hint = "set XDG_CACHE_HOME to a folder that can be written"
            self._warn(Diagnostic(code="no-journal", message=message, file=self._file, hint=hint))

    def close(self) -> None:
        self._database.close()


def _connect(path: str) -> sqlite3.Connection:
    # A stream of results may be started on one thread and finished on another.
    database = sqlite3.connect(path, _LOCK_SECONDS, check_same_thread=False)
    # The outputs are not synced to the disk either.
    database.execute("PRAGMA synchronous = OFF")
    return database


def _open(path: str) -> sqlite3.Connection:
    os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
    if not os.path.exists(path):
        _remove_old(path)
    try:
        return _prepared(path)
    except sqlite3.Error as error:
        if not _is_damage(error):
            raise
    os.unlink(path)
    return _prepared(path)


def _prepared(path: str) -> sqlite3.Connection:
    with closing(_connect(path)) as database:
        [version] = database.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise OSError(f"it has version {version}, and this spvkit reads {FORMAT_VERSION}")
        # This also finds out whether it can be written, and marks it as used.
        database.executescript(_SCHEMA)
    return _connect(path)


def _is_damage(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", 0) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def _insert(database: sqlite3.Connection, records: Iterable[Record]) -> None:
    with database:
        database.executemany("REPLACE INTO outputs VALUES (?, ?, ?, ?, ?, ?)", records)


def _cache_folder() -> str:
    if base := os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA"):
        return os.path.abspath(os.path.join(base, "spvkit"))
    usual = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
    return os.path.join(os.path.expanduser(usual), "spvkit")


def _remove_old(wanted: str) -> None:
    """Remove the journals of other output folders that have not been used for long."""
    folder, name = os.path.split(wanted.removesuffix(_SUFFIX))
    oldest = time.time() - _KEPT_SECONDS
    with os.scandir(folder) as entries:
        for entry in entries:
            stem, suffix = os.path.splitext(entry.name)
            # Only the journal of format 1 for runs in place can tell its outputs from originals.
            is_needed = stem == name or entry.name == digest(b"").hex() + _VERSION_1_SUFFIX
            with suppress(OSError):
                is_journal = suffix in (_SUFFIX, _VERSION_1_SUFFIX)
                if is_journal and not is_needed and entry.stat().st_mtime < oldest:
                    os.unlink(entry.path)
