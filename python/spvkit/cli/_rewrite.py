"""`translate` and `opt`."""

from __future__ import annotations

import json
import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from spvkit import _checking, _files
from spvkit._running import run
from spvkit.batch import Result
from spvkit.batch._translate import start
from spvkit.cli import _console, _webgpu
from spvkit.ir._module import FORMS, form_for
from spvkit.passes._base import Pass, counted
from spvkit.targets import TARGETS


@click.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option("-o", "--output", required=True, metavar="DIR", help="Input trees are mirrored here.")
@click.option("--target", type=click.Choice(TARGETS), default="vulkan", show_default=True)
@click.option(
    "-j", "--jobs", type=click.IntRange(min=1), metavar="N", help="By default, all cores."
)
@click.option("--report", metavar="FILE", help="Write one line of JSON for each input.")
@click.option("--emit", type=click.Choice(FORMS), default="spv", show_default=True)
@_console.pass_option("A pass to run before the target's own.")
@_console.target_env_option
@_console.validate_option
@_webgpu.webgpu_options
def translate(
    inputs: tuple[str, ...],
    output: str,
    target: str,
    jobs: int | None,
    report: str | None,
    emit: str,
    passes: list[Pass],
    env: str | None,
    validate: bool,
    **webgpu_flags: object,
) -> None:
    """Repair files and folders for a target."""
    if output == _console.STREAM:
        raise click.BadParameter(
            "translate writes to a folder; opt can write to a stream", param_hint="-o"
        )
    started = time.perf_counter()
    report_file = None if report == _console.STREAM else report
    results = start(
        inputs,
        output,
        target,
        jobs,
        emit=emit,
        validate=validate,
        env=env,
        passes=passes,
        options=_webgpu.read_options(target, webgpu_flags),
        report=report_file,
    )
    counts: Counter[str] = Counter()
    with _reporting(report) as record:
        for result in results:
            counts[result.status] += 1
            record(result)
            _console.show_errors(result.diagnostics)
    if not counts:
        raise _console.no_inputs(inputs)
    tally = ", ".join(f"{counts[status]} {status}" for status in ("changed", "unchanged", "failed"))
    seconds = time.perf_counter() - started
    click.echo(f"{counted(counts.total(), 'file')} in {seconds:.2f} s: {tally}", err=True)
    if counts["failed"]:
        sys.exit(_console.INPUT_FAILED)


@contextmanager
def _reporting(path: str | None) -> Iterator[Callable[[Result], object]]:
    """Yield a function that adds a result to the report."""
    if path is None:
        yield lambda _: None
        return
    try:
        os.makedirs(os.path.dirname(path) or os.curdir, exist_ok=True)
        with click.open_file(path, "w", encoding="utf-8") as file:
            yield lambda result: print(json.dumps(result.to_json()), file=file, flush=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise _files.file_error("write", path, error) from error


@click.command()
@click.argument("path", metavar="INPUT")
@click.option("-o", "--output", required=True, metavar="FILE")
@_console.pass_option("A pass to run.")
@click.option("--emit", type=click.Choice(FORMS), help="By default, as the output's suffix says.")
@_console.target_env_option
@_console.validate_option
@click.option("-v", "--verbose", is_flag=True, help="Say what each pass did.")
def opt(
    path: str,
    output: str,
    passes: list[Pass],
    emit: str | None,
    env: str | None,
    validate: bool,
    verbose: bool,
) -> None:
    """Run chosen passes on one module."""
    validator = _checking.find_validator() if validate else None
    module = _console.read_module(path, env)
    with _console.blaming(path):
        report = run(module, *passes)
        if validator:
            _checking.verify(module, env, validator)
    _console.write_output(output, module._encode(emit or form_for(output)))
    if verbose and report.passes:
        click.echo(report, err=True)
