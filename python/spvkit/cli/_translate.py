"""`translate`."""

from __future__ import annotations

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import click

from spvkit.batch._flow import Finished
from spvkit.batch._run import Run
from spvkit.cli import _console, _options, _webgpu
from spvkit.cli._summary import Summary
from spvkit.ir import Module
from spvkit.passes import Pass
from spvkit.targets import TARGETS


@click.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option("-o", "--output", metavar="DIR", help="Input trees are mirrored here.")
@click.option("--in-place", is_flag=True, help="Let each output replace its own input.")
@click.option(
    "--target",
    default="vulkan",
    show_default=True,
    metavar="NAME",
    help=f"{', '.join(TARGETS)}, or one that a package adds.",
)
@click.option(
    "-j", "--jobs", type=click.IntRange(min=1), metavar="N", help="By default, all cores."
)
@click.option("--report", metavar="FILE", help="Write one line of JSON for each input.")
@click.option("--emit", type=click.Choice(Module._writers), default="spv", show_default=True)
@click.option("--timeout", type=float, metavar="SECONDS", help="Fail an input that takes longer.")
@click.option("--resume", is_flag=True, help="Keep earlier outputs that are still right.")
@click.option("--scheduler", metavar="ADDRESS", help="Translate on this Dask scheduler's workers.")
@_options.pass_option("A pass to run before the target's own.")
@_options.target_env_option
@_options.validate_option
@click.option(
    "--verify", is_flag=True, help="Run each compute shader before and after, and compare."
)
@_webgpu.webgpu_options
def translate(
    inputs: tuple[str, ...],
    output: str | None,
    in_place: bool,
    target: str,
    jobs: int | None,
    report: str | None,
    emit: str,
    timeout: float | None,
    resume: bool,
    scheduler: str | None,
    passes: list[Pass],
    env: str | None,
    validate: bool,
    verify: bool,
    **webgpu_flags: object,
) -> None:
    """Repair files and folders for a target."""
    if output is None and not in_place:
        raise click.UsageError("Missing option '-o' / '--output', or '--in-place'.")
    if output == _console.STREAM:
        raise click.BadParameter(
            "translate writes to a folder; opt can write to a stream", param_hint="-o"
        )
    run = Run(
        output_dir=output,
        target=target,
        jobs=jobs,
        emit=emit,
        validate=validate,
        verify=verify,
        env=env,
        passes=passes,
        options=_webgpu.read_options(target, webgpu_flags),
        timeout=timeout,
        resume=resume,
        in_place=in_place,
        warn=_console.show_warning,
        scheduler=scheduler,
        report=None if report == _console.STREAM else report,
    )
    summary = Summary(verify)
    try:
        with _stopping_on_signals(), run.started(inputs) as (total, finished):
            if not total:
                raise _console.no_inputs(inputs)
            with _reporting(report) as record, summary.progress(total, report != _console.STREAM):
                for one in finished:
                    record(one)
                    summary.add(one)
    except _Stopped as stopped:
        summary.show()
        click.echo("stopped: add --resume to go on from here", err=True)
        sys.exit(_console.SIGNALLED + stopped.args[0])
    summary.show()
    if summary.has_failures:
        sys.exit(_console.INPUT_FAILED)


def _reporting(path: str | None) -> AbstractContextManager[Callable[[Finished], None]]:
    if path is None:
        return nullcontext(lambda _: None)
    from spvkit.cli._report import reporting

    return reporting(path)


class _Stopped(KeyboardInterrupt):
    """Its argument is the signal's number."""


@contextmanager
def _stopping_on_signals() -> Iterator[None]:
    def stop(number: int, _frame: object) -> None:
        raise _Stopped(number)

    before: dict[int, Any] = {}
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                before[number] = signal.signal(number, stop)
    try:
        yield
    finally:
        for restored, handler in before.items():
            signal.signal(restored, handler)
