"""The options that several commands take."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, TypeVar

import click

from spvkit import _native
from spvkit.passes._registry import parse

Command = TypeVar("Command", bound=Callable[..., Any])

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
        callback=lambda _context, _option, given: [parse(one, os.getcwd()) for one in given],
        metavar="NAME[:OPTION=VALUE,...]",
        help=f"{summary} Repeat it for several, in order. NAME may be MODULE:CLASS.",
    )
