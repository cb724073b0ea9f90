"""The `spvkit` command."""

from spvkit.cli._main import main

__all__ = ["main"]
