"""What all passes have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass, field
from typing import ClassVar, TypeVar

from spvkit._native import Trigger as Trigger
from spvkit.errors import Diagnostic
from spvkit.ir import Form, Module

_T = TypeVar("_T")


class Pass(ABC):
    """A rewrite. A subclass is a dataclass of options, whose docstring opens with its help."""

    name: ClassVar[str]
    _trigger: ClassVar[Trigger | None] = None
    """`run` passes over a module that has none of what this names."""
    _takes_any_module: ClassVar[bool] = False
    """Whether this built-in pass makes all its own checks, so a module need not be admitted."""

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            words = "".join(f"-{char}" if char.isupper() else char for char in cls.__name__)
            cls.name = words.lower().strip("-_")

    def _when(self) -> Trigger | None:
        """Return its trigger, which may depend on its options."""
        return self._trigger

    @property
    def _only_repairs(self) -> bool:
        """Whether this built-in pass has nothing to do on a module that passes `check`."""
        return False

    @abstractmethod
    def apply(self, module: Module) -> Iterable[Diagnostic] | None:
        """Rewrite the module in place, and return notes on what was done.

        Call it through `spvkit.run`, which undoes everything if it raises.
        """


@dataclass(frozen=True)
class OptionlessPass(Pass):
    """A base for the many passes with no options: making a dataclass slows every start-up."""


def option(default: _T, summary: str, *, spelled: bool = True) -> _T:
    """Declare a field of a pass, with its line of help. Only Python can give one not `spelled`."""
    metadata = {"summary": summary, "spelled": spelled}
    if isinstance(default, dict):
        return field(default_factory=lambda: copy(default), metadata=metadata)
    return field(default=default, metadata=metadata)


def when(*names: str) -> Trigger:
    """Make a trigger that fires on any of these signs. `|` joins triggers.

    A sign is an opcode, an enumerant like `Capability.Float16`, or one of `Several.OpEntryPoint`,
    `Check.fault`, `Hazard.folded-operands`, `Layout.row-major`, `Indirect.Uniform` and their like.
    """
    return Trigger(names)


def where(test: Callable[[Form], object], *names: str) -> Trigger:
    """Make a trigger that fires if `find_where` would find anything. It keeps the answers."""
    return Trigger.on_forms(test, names)


def where_unused(test: Callable[[Form], object]) -> Trigger:
    """Like `where`, for the instructions of `Module.unused`."""
    return Trigger.on_forms(test, None)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
