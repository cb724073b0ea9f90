"""What all passes have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from copy import copy
from dataclasses import field
from typing import ClassVar, TypeVar

from spvkit import _native
from spvkit.errors import Diagnostic
from spvkit.ir import Module

_T = TypeVar("_T")


class Pass(ABC):
    """A rewrite. A subclass is a dataclass of options, whose docstring opens with its help."""

    name: ClassVar[str]
    _trigger: ClassVar[_native.Trigger | None] = None
    """`run` passes over a module that has none of what this names."""
    _takes_any_module: ClassVar[bool] = False
    """Whether this built-in pass makes all its own checks, so a module need not be admitted."""

    def __init_subclass__(cls) -> None:
        # A subclass may look for more than its base does.
        cls._trigger = vars(cls).get("_trigger")
        if "name" not in vars(cls):
            words = "".join(f"-{char}" if char.isupper() else char for char in cls.__name__)
            cls.name = words.lower().strip("-_")

    @property
    def _only_repairs(self) -> bool:
        """Whether this built-in pass has nothing to do on a module that passes `check`."""
        return False

    @abstractmethod
    def apply(self, module: Module) -> Iterable[Diagnostic] | None:
        """Rewrite the module in place, and return notes on what was done.

        Call it through `spvkit.run`, which undoes everything if it raises.
        """


def option(default: _T, summary: str, *, spelled: bool = True) -> _T:
    """Declare a field of a pass, with its line of help. Only Python can give one not `spelled`."""
    metadata = {"summary": summary, "spelled": spelled}
    if isinstance(default, dict):
        return field(default_factory=lambda: copy(default), metadata=metadata)
    return field(default=default, metadata=metadata)


def when(*names: str) -> _native.Trigger:
    """Make a trigger from opcodes, and from enumerants spelled like `Capability.Float16`."""
    return _native.Trigger(names)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
