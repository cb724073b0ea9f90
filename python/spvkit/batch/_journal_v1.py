"""Reads a journal of format 1.

After a header, each line is in base 64: a CRC-32, the key, the cache key, the output's digest,
whether it changed, and a pickle of the passes, diagnostics, host report and verification.
"""

from __future__ import annotations

import io
import pickle
from binascii import a2b_base64, crc32
from collections.abc import Iterator
from functools import cache
from typing import Any

from spvkit.batch._results import Result
from spvkit.batch._tasks import Status, line_of

_HEADER = b"spvkit journal 1 "
_DIAGNOSTIC = "code message file place function instruction source hint excerpt"
# The fields that each pickled class had, in order. Any other class is a kind of diagnostic.
_FIELDS = {
    "Constant": "spec_id name value frozen",
    "EntryPoint": "name stage wgsl_name",
    "HostReport": "entry_points resources host_values constants features limits differences",
    "HostValue": "built_in offset",
    "Resource": "key name old new element stages entry_points kind layout",
    "Verification": "status code message hint entry_point member rounds",
}


def read_records(path: str) -> Iterator[tuple[bytes, bytes, str]]:
    """Yield each output's key, its digest and its line in the report."""
    with open(path, "rb") as file:
        if not file.readline(64).startswith(_HEADER):
            return
        rewritten: set[bytes] = set()
        for text in file:
            try:
                raw = a2b_base64(text)
            except ValueError:
                continue
            if len(raw) > 68 and crc32(raw[4:]).to_bytes(4) == raw[:4]:
                key, digest, changed, details = raw[4:20], raw[52:68], raw[68], raw[69:]
                # A later run that found nothing to do must not hide what the first one did.
                if changed:
                    rewritten.add(key + digest)
                elif key + digest in rewritten:
                    continue
                line = _line("changed" if changed else "unchanged", details)
                yield key, digest, line


def _line(status: Status, details: bytes) -> str:
    bare = Result(input="", output=None, status=status)
    try:
        passes, _, host, verification = _Unpickler(io.BytesIO(details)).load()
        reports = [dict(zip(("name", "changed", "notes"), one, strict=True)) for one in passes]
        more = {"passes": reports, "host": host, "verification": verification}
        return line_of(Result._from_json(bare.to_json() | more))
    except Exception:
        return line_of(bare)


class _Unpickler(pickle.Unpickler):
    """Reads objects as dictionaries. It imports nothing, so a journal cannot run code."""

    def find_class(self, module: str, name: str) -> Any:
        return int if name == "Id" else _stand_in(_FIELDS.get(name, _DIAGNOSTIC))


@cache
def _stand_in(fields: str) -> type:
    class StandIn(dict[str, object]):
        def __setstate__(self, values: list[object]) -> None:
            self.update(zip(fields.split(), values, strict=False))

    return StandIn
