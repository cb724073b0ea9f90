"""What all passes have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import field
from functools import wraps
from typing import Any, ClassVar, TypeVar

from spvkit._guards import is_ours
from spvkit.errors import Diagnostic
from spvkit.ir import Module

_T = TypeVar("_T")


class Pass(ABC):
    """A rewrite. A subclass is a dataclass of options, whose docstring opens with its help."""

    name: ClassVar[str]
    wakes_on: ClassVar[Iterable[str] | None] = None
    """`run` skips the pass on a module that has none of these. By default it always runs.

    Each is an opcode, an instruction of GLSL.std.450, or an enumerant such as `Capability.Float16`.
    The other kinds are `Decoration`, `BuiltIn`, `ExecutionMode`, `ExecutionModel` and
    `StorageClass`. `Fault.interface-list` is a fault with that code, as `check` finds them for
    Vulkan. A subclass may look for more than its base, and so does not inherit it.
    """
    takes_any_module: ClassVar[bool] = True
    """If false, `run` first refuses a module whose ids, types or operands do not fit together."""

    def __init_subclass__(cls) -> None:
        own = vars(cls)
        if "name" not in own:
            words = "".join(f"-{char}" if char.isupper() else char for char in cls.__name__)
            cls.name = words.lower().strip("-_")
        if "wakes_on" not in own:
            cls.wakes_on = None
        if "takes_any_module" not in own:
            cls.takes_any_module = not is_ours(cls.__module__)
        if "apply" in own:
            cls.apply = _eager(own["apply"])  # type: ignore[method-assign]

    @property
    def only_repairs(self) -> bool:
        """Whether it has nothing to do on a module that passes `check`, so `run` may skip it."""
        return False

    @abstractmethod
    def apply(self, module: Module) -> Iterable[Diagnostic] | None:
        """Rewrite the module in place, and return or yield notes on what was done.

        It runs to its end when it is called, even if it yields. Call it through `spvkit.run`,
        which undoes everything if it raises.
        """


def _eager(apply: Any) -> Callable[..., Any]:
    """A generator would do nothing for a subclass that calls it and ignores its notes."""

    @wraps(apply)
    def run_to_end(self: Pass, *arguments: Any, **keywords: Any) -> Any:
        notes = apply.__get__(self, type(self))(*arguments, **keywords)
        return iter(list(notes)) if hasattr(notes, "__next__") else notes

    return run_to_end


def option(default: _T, summary: str, *, spelled: bool = True) -> _T:
    """Declare a field of a pass, with its line of help. Only Python can give one not `spelled`."""
    metadata = {"summary": summary, "spelled": spelled}
    if isinstance(default, dict):
        return field(default_factory=lambda: copy(default), metadata=metadata)
    return field(default=default, metadata=metadata)
