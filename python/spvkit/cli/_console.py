"""What the commands share: streams, messages, exit statuses and options."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, TypeVar

import click

import spvkit
from spvkit import _files, _native
from spvkit.errors import Diagnostic, _first_few, _usage_error
from spvkit.passes import Pass
from spvkit.passes._registry import parse

Command = TypeVar("Command", bound=Callable[..., Any])

INPUT_FAILED = 1
WRONG_CALL = 2
STREAM = "-"

# The markers under an excerpt's line, its gutter, and the hint.
_COLOURS = ((r"(?<= )\^+$", "red"), (r"^  [ >] +\d* \|", "blue"), (r"(?<=^  )hint:", "cyan"))

target_env_option = click.option(
    "--target-env",
    "env",
    type=click.Choice(_native.environments()),
    metavar="ENV",
    help="The environment, such as vulkan1.1 or spv1.4. It sets the SPIR-V version of assembly.",
)
validate_option = click.option("--validate", is_flag=True, help="Also run spirv-val, from PATH.")


def pass_option(summary: str) -> Callable[[Command], Command]:
    return click.option(
        "-p",
        "--pass",
        "passes",
        multiple=True,
        callback=lambda _context, _option, spellings: _parse_passes(spellings),
        metavar="NAME[:OPTION=VALUE,...]",
        help=f"{summary} Repeat it for several, in order. NAME may be MODULE:CLASS.",
    )


def _parse_passes(spellings: Sequence[str]) -> list[Pass]:
    return [parse(spelling, os.getcwd()) for spelling in spellings]


class Commands(click.Group):
    """Turns spvkit's errors into messages and exit statuses."""

    def invoke(self, ctx: click.Context) -> object:
        # click already leaves colour out of whatever is not a terminal.
        if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
            ctx.color = False
        try:
            return super().invoke(ctx)
        except spvkit.Error as error:
            show_errors(error.diagnostics)
            ctx.exit(WRONG_CALL if isinstance(error, spvkit.UsageError) else INPUT_FAILED)


def show_errors(diagnostics: Sequence[Diagnostic]) -> None:
    for text in _first_few(diagnostics):
        click.echo(f"{click.style('error:', fg='red', bold=True)} {_coloured(text)}", err=True)


def _coloured(text: str) -> str:
    for pattern, colour in _COLOURS:
        text = re.sub(pattern, click.style(r"\g<0>", fg=colour, bold=True), text, flags=re.M)
    return text


def blaming(path: str) -> AbstractContextManager[None]:
    return _files.blaming("<stdin>" if path == STREAM else path)


def read_module(path: str, env: str | None) -> spvkit.Module:
    with blaming(path):
        return spvkit.load(_files.read_standard_input() if path == STREAM else path, env=env)


def write_output(path: str, data: bytes) -> None:
    if path == STREAM:
        _files.write_standard_output(data)
    else:
        _files.write(path, data)


def no_inputs(inputs: Sequence[str]) -> spvkit.UsageError:
    return _usage_error(f"found no SPIR-V in {', '.join(inputs)}")
