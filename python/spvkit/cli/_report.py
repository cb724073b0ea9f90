"""Writes the report of `translate`, which holds only whole lines however the run ends."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from spvkit import _files
from spvkit.batch._dispatcher import Finished
from spvkit.batch._results import REPORT_VERSION
from spvkit.cli._console import STREAM


@contextmanager
def reporting(path: str | None) -> Iterator[Callable[[Finished], None]]:
    """Yield a function that adds an input's line."""
    if path is None:
        yield lambda _: None
    elif path == STREAM:
        yield lambda one: _files.write_standard_output(_line(one))
    else:
        report = _ReportFile(path)
        try:
            yield report.add
        finally:
            os.close(report.descriptor)


class _ReportFile:
    def __init__(self, path: str) -> None:
        self._path, self._size = path, 0
        try:
            # An old report is replaced rather than emptied, since it may have other names.
            if os.path.isfile(path) and os.stat(path).st_nlink > 1:
                _files.write(path, b"")
            os.makedirs(os.path.dirname(path) or os.curdir, exist_ok=True)
            flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | _files.BINARY
            self.descriptor = os.open(path, flags, 0o666)
        except OSError as error:
            raise _files.file_error("write", path, error) from error

    def add(self, finished: Finished) -> None:
        line = _line(finished)
        try:
            _files.write_all(self.descriptor, line)
        except OSError as error:
            with suppress(OSError):
                os.ftruncate(self.descriptor, self._size)
            raise _files.file_error("write", self._path, error) from error
        self._size += len(line)


def _line(one: Finished) -> bytes:
    if one.outcome.status == "failed":
        return f"{json.dumps(one.result().to_json())}\n".encode()
    paths = f'"input": {json.dumps(one.input)}, "output": {json.dumps(one.output)}'
    rest = one.outcome.line.removeprefix("{")
    return f'{{"format_version": {REPORT_VERSION}, {paths}, {rest}\n'.encode()
