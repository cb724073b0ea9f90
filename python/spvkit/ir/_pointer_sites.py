"""Where pointers and handles are used indirectly."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from spvkit import _native
from spvkit._native import slot_in
from spvkit.ir._declarations import Type
from spvkit.ir._instructions import Instruction

if TYPE_CHECKING:
    from spvkit.ir import Module


class PointerSites(NamedTuple):
    """What `Module.pointer_sites` found."""

    instructions: tuple[Instruction, ...]
    """Those that are traced or use what is: globals, then each function's, definitions first."""
    traced: frozenset[Instruction]
    """The pointers and handles, and whatever stores, returns or compares one."""
    convergent: frozenset[Instruction]
    """Those of `instructions` that depend on which invocations run them together."""


_NO_SITES = PointerSites((), frozenset(), frozenset())


def pointer_sites(
    module: Module, storage_classes: Iterable[str] = (), pointers: Iterable[Instruction] = ()
) -> PointerSites:
    """Find the pointers and handles that Vulkan forbids, and all that flow to or from them.

    Those of `storage_classes` count as rejected wherever they are passed, returned, chosen,
    stepped, stored or compared. UniformConstant stands for images and samplers too. So do
    `pointers`, other than variables.
    """
    slots = [slot_in(module, pointer, Instruction) for pointer in pointers]
    sites, traced, convergent = _native.pointer_sites(module._handle, list(storage_classes), slots)
    if not sites:
        return _NO_SITES
    return PointerSites(
        Instruction._all(module, sites),
        frozenset(Instruction._all(module, traced)),
        frozenset(Instruction._all(module, convergent)),
    )


def illegal_aggregates(module: Module, *, handle_arrays: bool = False) -> tuple[Type, ...]:
    """Return all arrays and structs that hold handles or logical pointers, inner ones first.

    There are none if each is used only as Vulkan allows. With `handle_arrays`, an array of handles
    may only be loaded from its descriptors and taken apart.
    """
    return Type._all(module, _native.illegal_aggregates(module._handle, handle_arrays))
