"""What several passes must know about composite types."""

from __future__ import annotations

from collections.abc import Iterator

from spvkit.ir import Type
from spvkit.rewrite import walk

MOST_PARTS = 65_532
"""What fits in one OpCompositeConstruct, and so a bound on the work for one instruction."""
FREEZE_HINT = "run freeze-spec-constants first"


def types_within(*roots: Type | None) -> Iterator[Type]:
    """Yield these types and their elements, members and pointees, at any depth."""
    return walk(filter(None, roots), lambda type: filter(None, (type.element, *type.members)))


def has_explicit_layout(*types: Type | None) -> bool:
    return any(
        {"Block", "ArrayStride", "Offset"} & decorations.keys()
        for type in types_within(*types)
        for decorations in (type.decorations, *type.member_decorations)
    )
