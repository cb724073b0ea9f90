"""A recipe is the digest of all settings, then that of the content. Equal ones have one outcome."""

from __future__ import annotations

import os
import pickle
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from spvkit import _files, _native
from spvkit.batch._journal import digest
from spvkit.batch._tasks import Settings
from spvkit.passes import Pass

if TYPE_CHECKING:
    from spvkit.webgpu import Options


class Recipes:
    def __init__(self, settings: Settings, pickled: bytes | None) -> None:
        described = (_native.VERSION, settings._replace(passes=()))
        passes = [_describe(one) or pickled or os.urandom(16) for one in settings.passes]
        self._settings = digest(ascii((described, passes)).encode())
        # The options are kept, so that their ids stay theirs.
        self._by_id: dict[int, tuple[Options, bytes]] = {}

    def of(self, data: bytes, options: Options | None) -> bytes:
        if options is None:
            return self._settings + digest(data)
        if id(options) not in self._by_id:
            self._by_id[id(options)] = options, digest(self._settings + ascii(options).encode())
        return self._by_id[id(options)][1] + digest(data)


def _describe(one: Pass) -> bytes | None:
    """Return its options and the files that define it, unless it is a notebook's or a local one."""
    with suppress(Exception):
        names = [kind.__module__ for kind in type(one).__mro__ if issubclass(kind, Pass)]
        files = [_files.read(sys.modules[name].__file__ or "") for name in names]
        return digest(pickle.dumps(one) + b"".join(files))
    return None
