"""Reads a report of `translate` back, for what it tells the host of one output."""

from __future__ import annotations

import io
import json
import os
from collections.abc import Iterator
from typing import Any

from spvkit import _files
from spvkit.batch._results import REPORT_VERSION
from spvkit.errors import UsageError, _usage_error


def host_of(output: str, report: str) -> Any:
    """A report's paths are relative to where `translate` ran, so the longest match counts.

    With only one output in the report, that is the one, whatever it is called by now.
    """
    whole, count, last = os.path.abspath(output), 0, None
    endings: dict[str, Any] = {}
    for path, last in _hosts(report):
        if os.path.abspath(path) == whole:
            return last
        if whole.endswith(os.sep + path):
            endings[path] = last
        count += 1
    if endings:
        return endings[max(endings, key=len)]
    if count != 1:
        raise _usage_error(f"{report} has no line whose output is {output}")
    return last


def _hosts(report: str) -> Iterator[tuple[str, Any]]:
    try:
        with open(report, "rb") as file:
            # A Windows shell may have written it as UTF-16.
            lines = io.TextIOWrapper(file, json.detect_encoding(file.peek(4)))
            for fields in map(json.loads, filter(str.strip, lines)):
                _require_version(report, fields["format_version"])
                if fields["output"]:
                    yield os.path.normpath(fields["output"]), fields["host"]
    except UsageError:
        raise
    except OSError as error:
        raise _files.file_error("read", report, error) from error
    except (ValueError, KeyError, TypeError, RecursionError):
        hint = "give the file that translate --report wrote, with one JSON object a line"
        raise _usage_error(f"{report} is not a report of translate", hint) from None


def _require_version(report: str, version: object) -> None:
    if version != REPORT_VERSION:
        message = f"{report} has version {version!r}, and this spvkit reads {REPORT_VERSION}"
        raise _usage_error(message, "upgrade spvkit")
