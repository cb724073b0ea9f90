"""Walks any graph, such as calls or the parts of types."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeVar

_T = TypeVar("_T")


def flood(roots: Iterable[_T], following: Callable[[_T], Iterable[_T]]) -> set[_T]:
    """Return the roots and all that can be reached from them."""
    stack, seen = list(roots), set()
    while stack:
        if (node := stack.pop()) not in seen:
            seen.add(node)
            stack.extend(following(node))
    return seen
