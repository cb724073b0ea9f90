"""`check` and `passes`."""

from __future__ import annotations

import sys

import click

import spvkit
from spvkit import _checking
from spvkit.batch._discovery import expand
from spvkit.cli import _console
from spvkit.passes import Pass
from spvkit.passes._options import options, spell
from spvkit.passes._registry import built_in, installed, load


@click.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@_console.target_env_option
@_console.validate_option
def check(inputs: tuple[str, ...], env: str | None, validate: bool) -> None:
    """Check the ids, phis and control flow of files and folders."""
    validator = _checking.find_validator() if validate else None
    paths = [path for given in inputs for path, _ in expand(given)]
    if not paths:
        raise _console.no_inputs(inputs)
    verdicts = [_is_sound(path, env, validator) for path in paths]
    if not all(verdicts):
        sys.exit(_console.INPUT_FAILED)


def _is_sound(path: str, env: str | None, validator: str | None) -> bool:
    try:
        module = _console.read_module(path, env)
        with _console.blaming(path):
            _checking.verify(module, env, validator)
    except spvkit.Error as error:
        _console.show_errors(error.diagnostics)
        return False
    return True


@click.command()
def passes() -> None:
    """List the passes and their options, those of installed packages too."""
    for name, kind in built_in().items():
        _describe(name, kind)
    for name, path in installed().items():
        try:
            _describe(name, load(path))
        except spvkit.UsageError as error:
            _console.show_errors(error.diagnostics)


def _describe(name: str, kind: type[Pass]) -> None:
    click.echo(f"{name}\n    {(kind.__doc__ or '').strip().partition(chr(10))[0]}")
    for key, option in options(kind).items():
        summary = option.metadata.get("summary")
        click.echo(f"    {key}={spell(option.default)}" + (f": {summary}" if summary else ""))
