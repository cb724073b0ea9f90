"""Makes refusals, and the words of notes."""

from __future__ import annotations

from spvkit.errors import RefusalError, UsageError, _usage_error
from spvkit.ir import Function, Instruction, Type

# For the refusals that no option cures.
_HINTS = {
    "untraceable-pointer": "in the shader, pass or keep an index in place of the pointer",
    "pointer-arithmetic": "in the shader, index an array in place of stepping a pointer",
}


def refusal(
    subject: Instruction | Type | Function, code: str, message: str, hint: str | None = None
) -> RefusalError:
    """Make the error with which a pass gives up. Ids such as `%7` get their names."""
    return RefusalError(subject.diagnostic(code, message, hint or _HINTS.get(code)))


def usage_error(message: str, hint: str | None = None) -> UsageError:
    """Make the error for an option with a wrong value."""
    return _usage_error(message, hint)


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, such as `2 blocks`."""
    return f"{count} {noun}{'' if count == 1 else 's'}"
