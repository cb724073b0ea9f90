"""What the commands share: streams, messages and exit statuses."""

from __future__ import annotations

import re
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import TextIO

import click

import spvkit
from spvkit import _files, _native
from spvkit.errors import Diagnostic, _first_few, _usage_error
from spvkit.targets._vulkan import default_version

INPUT_FAILED = 1
WRONG_CALL = 2
SIGNALLED = 128
"""Plus the signal's number."""
STREAM = "-"

# The markers under an excerpt's line, its gutter, and the hint.
_COLOURS = ((r"(?<= )\^+$", "red"), (r"^  [ >] +\d* \|", "blue"), (r"(?<=^  )hint:", "cyan"))


def show_errors(diagnostics: Sequence[Diagnostic]) -> None:
    for text in _first_few(diagnostics):
        click.echo(f"{click.style('error:', fg='red', bold=True)} {_coloured(text)}", err=True)


def show_warning(diagnostic: Diagnostic | Warning | str) -> None:
    label = click.style("warning:", fg="yellow", bold=True)
    click.echo(f"{label} {_coloured(str(diagnostic))}", err=True)


def _coloured(text: str) -> str:
    for pattern, colour in _COLOURS:
        text = re.sub(pattern, click.style(r"\g<0>", fg=colour, bold=True), text, flags=re.M)
    return text


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()


def blaming(path: str) -> AbstractContextManager[None]:
    return _files.blaming("<stdin>" if path == STREAM else path)


def read_input(path: str) -> bytes:
    return _files.read_standard_input() if path == STREAM else _files.read(path)


def read_module(path: str, env: str | None, target: str | None = None) -> spvkit.Module:
    with blaming(path):
        data = read_input(path)
        if env is None and target is not None:
            return spvkit.Module(_native.load(data, None, default_version(target)))
        return spvkit.load(data, env=env)


def write_output(path: str, data: bytes) -> None:
    if path == STREAM:
        _files.write_standard_output(data)
    else:
        _files.write(path, data)


def print_text(text: str) -> None:
    """Print for people, with escapes for what standard output cannot encode."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    _files.write_standard_output(f"{text}\n".encode(encoding, "backslashreplace"))


def no_inputs(inputs: Sequence[str]) -> spvkit.UsageError:
    return _usage_error(f"found no SPIR-V in {', '.join(inputs)}")
