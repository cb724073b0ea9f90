"""`check`."""

from __future__ import annotations

import sys

import click

import spvkit
from spvkit import _checking
from spvkit.batch._discovery import expand
from spvkit.cli import _console, _options


@click.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@_options.target_env_option
@_options.validate_option
def check(inputs: tuple[str, ...], env: str | None, validate: bool) -> None:
    """Check ids, phis, control flow, pointers and interlocks."""
    validator = _checking.find_validator() if validate else None
    paths = [path for given in inputs for path in expand(given)]
    if not paths:
        raise _console.no_inputs(inputs)
    verdicts = [_is_valid(path, env, validator) for path in paths]
    if not all(verdicts):
        sys.exit(_console.INPUT_FAILED)


def _is_valid(path: str, env: str | None, validator: str | None) -> bool:
    try:
        module = _console.read_module(path, env)
        with _console.blaming(path):
            _checking.require_valid(module, env, validator)
    except spvkit.Error as error:
        _console.show_errors(error.diagnostics)
        return False
    return True
