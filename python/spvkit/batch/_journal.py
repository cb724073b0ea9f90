"""What earlier runs wrote to an output folder, kept in the user's cache for `resume`.

A record is added before its output is written, and counts only if the output matches it. So no
moment of a kill makes one wrong, and a journal that is lost or damaged only costs time.
"""

from __future__ import annotations

import os
import sqlite3
import sys
import time
from binascii import a2b_base64, b2a_base64, crc32
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from spvkit import _files
from spvkit.batch._scratch import packed

try:
    # What `hashlib` would give, without loading OpenSSL.
    from _blake2 import blake2b
except ImportError:
    from hashlib import blake2b

FORMAT_VERSION = 1
DIGEST_SIZE = 16

# The size at the last compaction follows it.
_HEADER = b"spvkit journal %d " % FORMAT_VERSION
_SUFFIX = ".journal"
_KEPT_SECONDS = 30 * 24 * 3600
_SMALL_BYTES = 1 << 23


class Record(NamedTuple):
    recipe: bytes
    digest: bytes
    is_changed: bool
    details: bytes


def digest(data: bytes | bytearray) -> bytes:
    return blake2b(data, digest_size=DIGEST_SIZE).digest()


def line(output: str, recipe: bytes, output_digest: bytes, changed: bool, details: bytes) -> bytes:
    body = b"%b%b%b%c%b" % (_key(output), recipe, output_digest, changed, details)
    return b2a_base64(crc32(body).to_bytes(4) + body)


def _key(output: str) -> bytes:
    return digest(packed(os.path.abspath(output)))


def append(path: str | None, lines: Iterable[bytes]) -> None:
    if path is not None and (text := b"".join(lines)):
        with suppress(OSError), open(path, "ab", buffering=0) as file:
            # The first line break ends whatever a killed writer left unfinished.
            file.write(b"\n" + text)


class Journal:
    def __init__(self, database: sqlite3.Connection, output_dir: str | None, resume: bool) -> None:
        self._database, self._resume = database, resume
        database.execute("CREATE TABLE records (key PRIMARY KEY, body)")
        name = digest(packed(os.path.realpath(output_dir) if output_dir else "")).hex()
        path = os.path.join(_cache_folder(), name + _SUFFIX)
        self.path: str | None = path
        try:
            self._open(path)
        except OSError:
            self.path = None

    def _open(self, path: str) -> None:
        compact_size = _size_at_compaction(path)
        if compact_size is None:
            os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
            _remove_old(os.path.dirname(path))
            _files.write(path, _HEADER + b"0\n")
            return
        os.utime(path)
        is_bloated = os.path.getsize(path) > max(_SMALL_BYTES, 3 * compact_size)
        if self._resume or is_bloated:
            self._database.executemany("REPLACE INTO records VALUES (?, ?)", _whole_lines(path))
        if is_bloated:
            self._compact(path)

    def _compact(self, path: str) -> None:
        [size] = self._database.execute("SELECT total(length(body)) FROM records").fetchone()
        with open(f"{path}.new", "wb") as file:
            file.write(_HEADER + b"%d\n" % size)
            file.writelines(text for (text,) in self._database.execute("SELECT body FROM records"))
        os.replace(file.name, path)

    def find(self, output: str) -> Record | None:
        """Return an output's last record, if the run is to resume."""
        if not self._resume:
            return None
        query = "SELECT body FROM records WHERE key = ?"
        row = self._database.execute(query, (_key(output),)).fetchone()
        if row is None:
            return None
        body = a2b_base64(row[0])[4 + DIGEST_SIZE :]
        recipe_end, end = 2 * DIGEST_SIZE, 3 * DIGEST_SIZE
        return Record(body[:recipe_end], body[recipe_end:end], bool(body[end]), body[end + 1 :])


def _size_at_compaction(path: str) -> int | None:
    """Return `None` if there is no journal in this format."""
    with suppress(FileNotFoundError, ValueError), open(path, "rb") as file:
        header = file.readline(len(_HEADER) + 32)
        if header.startswith(_HEADER):
            return int(header.removeprefix(_HEADER))
    return None


def _whole_lines(path: str) -> Iterator[tuple[bytes, bytes]]:
    with open(path, "rb") as file:
        for text in file:
            try:
                raw = a2b_base64(text)
            except ValueError:
                continue
            if len(raw) > 4 * DIGEST_SIZE and crc32(raw[4:]).to_bytes(4) == raw[:4]:
                yield raw[4 : 4 + DIGEST_SIZE], text


def _cache_folder() -> str:
    if base := os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA"):
        return os.path.abspath(os.path.join(base, "spvkit"))
    usual = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
    return os.path.join(os.path.expanduser(usual), "spvkit")


def _remove_old(folder: str) -> None:
    oldest = time.time() - _KEPT_SECONDS
    with os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):
                if _SUFFIX in entry.name and entry.stat().st_mtime < oldest:
                    os.unlink(entry.path)
