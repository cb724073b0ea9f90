"""`as` and `dis`."""

from __future__ import annotations

import click

from spvkit.cli._console import STREAM, read_module, write_output
from spvkit.cli._options import target_env_option


@click.command("as")
@click.argument("path", metavar="[INPUT]", default=STREAM)
@click.option("-o", "--output", default="out.spv", show_default=True, metavar="FILE")
@target_env_option
@click.option("--preserve-numeric-ids", is_flag=True, expose_value=False, help="Always on.")
def assemble(path: str, output: str, env: str | None) -> None:
    """Write a module as a binary."""
    write_output(output, read_module(path, env).to_bytes())


@click.command("dis")
@click.argument("path", metavar="[INPUT]", default=STREAM)
@click.option("-o", "--output", default=STREAM, metavar="FILE", help="By default, standard output.")
@target_env_option
@click.option("--raw-id", "--raw-ids", "raw_ids", is_flag=True, help="Print ids as numbers.")
@click.option("--no-header", is_flag=True, help="Leave out the header's comments.")
@click.option("--no-indent", is_flag=True, help="Do not align the opcodes.")
def disassemble(
    path: str, output: str, env: str | None, raw_ids: bool, no_header: bool, no_indent: bool
) -> None:
    """Write a module as assembly."""
    text = read_module(path, env).disassemble(raw_ids, header=not no_header, indent=not no_indent)
    write_output(output, text.encode())
