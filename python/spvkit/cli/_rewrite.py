"""`opt`."""

from __future__ import annotations

import click

from spvkit import _checking
from spvkit._running import run
from spvkit.cli import _console
from spvkit.ir._module import FORMS, form_for
from spvkit.passes._base import Pass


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
