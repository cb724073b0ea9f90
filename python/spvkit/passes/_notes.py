"""Makes refusals, and the notes of `_host`, about an instruction."""

from __future__ import annotations

from typing import Any, TypeVar

from spvkit.errors import Diagnostic, RefusalError
from spvkit.ir import Function, Instruction, Type
from spvkit.passes._host import Difference

_N = TypeVar("_N", bound=Diagnostic)

# For the refusals that no option cures.
_HINTS = {
    "untraceable-pointer": "in the shader, pass or keep an index in place of the pointer",
    "pointer-arithmetic": "in the shader, index an array in place of stepping a pointer",
}


def note(
    kind: type[_N], subject: Instruction, message: str, hint: str | None = None, **fields: Any
) -> _N:
    """Make a note of a kind. It names the ids anew after an edit, so make notes before editing."""
    about = subject.diagnostic("", message, hint)
    place = {"function": about.function, "instruction": about.instruction, "source": about.source}
    return kind(message=about.message, hint=hint, **{**place, **fields})


def refusal(
    subject: Instruction | Type | Function, code: str, message: str, hint: str | None = None
) -> RefusalError:
    return RefusalError(subject.diagnostic(code, message, hint or _HINTS.get(code)))


def difference(
    subject: Instruction, code: str, message: str, hint: str | None = None
) -> Difference:
    return note(Difference, subject, message, hint, code=code)
