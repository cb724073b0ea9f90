"""The `spvkit` command."""

import click

import spvkit
from spvkit.cli._console import Commands
from spvkit.cli._convert import assemble, disassemble
from spvkit.cli._inspect import check, passes
from spvkit.cli._rewrite import opt
from spvkit.cli._seeing import cfg, info
from spvkit.cli._translate import translate
from spvkit.cli._verify import verify

__all__ = ["main"]


@click.group(
    cls=Commands,
    commands=[translate, opt, assemble, disassemble, check, info, cfg, passes, verify],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(spvkit.__version__, prog_name="spvkit")
def main() -> None:
    """Repair SPIR-V that the next tool would reject or misread.

    Inputs may be binaries, assembly or hex lists, and - is a standard stream. The exit status is
    0 if all went well, 1 if an input failed and 2 for a wrong call.
    """
