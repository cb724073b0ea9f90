"""A recipe is the digest of all settings, then that of the content. Equal ones have one outcome."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from spvkit import _native
from spvkit.batch._fingerprints import fingerprint
from spvkit.batch._scratch import digest
from spvkit.batch._tasks import Settings
from spvkit.errors import Diagnostic

if TYPE_CHECKING:
    from spvkit.passes import Pass
    from spvkit.targets import Target
    from spvkit.webgpu import Options


class Recipes:
    def __init__(self, settings: Settings, builds: object) -> None:
        """`builds` tells which builds of spvkit take part in the run."""
        code: list[Target | Pass] = [settings.target, *settings.passes]
        passes = [fingerprint(one, type(one).__module__) for one in code]
        unknown = [one for one, found in zip(code, passes, strict=True) if not found]
        self.warnings = [_cannot_resume(one.name) for one in unknown]
        """Why no earlier run can be resumed."""
        if unknown:
            passes.append(os.urandom(16))
        plain = settings.emit, settings.validate, settings.version, settings.verify
        described = _native.VERSION, builds, plain, passes
        self._settings = digest(ascii(described).encode())
        # The options are kept, so that their ids stay theirs.
        self._by_id: dict[int, tuple[Options | None, bytes]] = {}

    def of(self, data: bytes, options: Options | None, overwrites: bool, earlier: str) -> bytes:
        if id(options) not in self._by_id:
            self._by_id[id(options)] = options, digest(self._settings + ascii(options).encode())
        settings = self._by_id[id(options)][1]
        if overwrites:
            settings = digest(settings + earlier.encode())
        return settings + digest(data)


def _cannot_resume(name: str) -> Diagnostic:
    message = f"nothing is skipped, since {name} uses a value that cannot be pickled"
    hint = "keep connections and generators out of its options and globals"
    return Diagnostic(code="cannot-resume", message=message, hint=hint)
