"""Targets: which passes a consumer needs, and in what order."""

from spvkit.targets._legalize import legalize
from spvkit.targets._registry import TARGETS, Target, get, names, register
from spvkit.targets._vulkan import Vulkan

__all__ = ["TARGETS", "Target", "Vulkan", "get", "legalize", "names", "register"]
