"""`verify`."""

from __future__ import annotations

import json
import os
import sys
from typing import Any

import click

import spvkit
from spvkit import _files
from spvkit.cli import _console, _options
from spvkit.errors import _usage_error

NOT_VERIFIED = 3
_STATUSES = {"verified": 0, "different": _console.INPUT_FAILED, "not-verified": NOT_VERIFIED}


def _read_groups(_context: click.Context, _option: click.Parameter, text: str | None) -> object:
    try:
        return None if text is None else [int(count) for count in text.split(",")]
    except ValueError:
        raise click.BadParameter("it takes one to three counts, such as 4,4") from None


@click.command()
@click.argument("before")
@click.argument("after")
@click.option("--report", metavar="FILE", help="The report of the webgpu run that made AFTER.")
@click.option("--entry-point", metavar="NAME", help="By default, all.")
@click.option("--seed", default=0, show_default=True)
@click.option("--rounds", type=click.IntRange(min=1), default=6, show_default=True, metavar="N")
@click.option("--groups", callback=_read_groups, metavar="X[,Y[,Z]]", help="Workgroups to run.")
@click.option("--timeout", default=10.0, show_default=True, metavar="SECONDS", help="For each run.")
@click.option("--device", metavar="NAME", help="Part of a Vulkan device's name.")
@click.option("--json", "as_json", is_flag=True, help="Print the verdict as JSON.")
@_options.target_env_option
def verify(
    before: str, after: str, report: str | None, as_json: bool, env: str | None, **options: Any
) -> None:
    """Run two versions of a compute shader, and compare them.

    The exit status is 0 if they were seen to agree, 1 if they differ, and 3 if it cannot be told.
    """
    if before == after == _console.STREAM:
        raise _usage_error("only one of the two can be standard input")
    old, new = (_console.read_module(path, env) for path in (before, after))
    host = None if report is None else _host_of(after, report)
    result = spvkit.verify(old, new, host=host, **options)
    text = json.dumps({"format_version": 1, **result.to_json()}) if as_json else str(result)
    _files.write_standard_output(f"{text}\n".encode())
    sys.exit(_STATUSES[result.status])


def _host_of(output: str, report: str) -> Any:
    """Find an output's line in a report. Its paths are relative to where `translate` ran."""
    try:
        lines = [json.loads(line) for line in _files.read(report).splitlines() if line.strip()]
        hosts = {os.path.normpath(one["output"]): one["host"] for one in lines if one["output"]}
    except (ValueError, KeyError, TypeError):
        raise _usage_error(f"{report} is not a report of translate") from None
    whole = os.path.abspath(output)
    paths = [path for path in hosts if os.path.abspath(path) == whole]
    paths = paths or [path for path in hosts if whole.endswith(os.sep + path)]
    if not paths and len(hosts) != 1:
        raise _usage_error(f"{report} has no line whose output is {output}")
    return hosts[max(paths or hosts, key=len)]
