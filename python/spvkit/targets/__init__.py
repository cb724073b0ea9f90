"""Targets: which passes a consumer needs, and in what order."""

from spvkit.targets._legalize import TARGETS, legalize

__all__ = ["TARGETS", "legalize"]
