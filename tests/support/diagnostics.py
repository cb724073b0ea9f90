"""What tests ask of notes, faults and refusals."""

import pytest

import spvkit


def codes(diagnostics):
    return [one.code for one in diagnostics]


def faults(module):
    """The code of each fault that `check` finds."""
    return codes(spvkit.check(module))


def refusal_of(action, module):
    """Return the first diagnostic with which `action(module)` refuses, leaving it unchanged."""
    before = bytes(module)
    with pytest.raises(spvkit.RefusalError) as caught:
        action(module)
    assert bytes(module) == before
    return caught.value.diagnostics[0]
