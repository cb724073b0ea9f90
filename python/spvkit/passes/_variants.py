"""Specializes functions: one clone for each distinct signature, made and rewritten by a worklist.

    variants = Variants(module, budget=1000, hint="raise the option max-variants")
    variants.in_place(main, signature)
    for variant in variants:
        ...  # Edit variant.function. Point its calls at variants.of(callee, signature).function.
    variants.finish()

A signature is any hashable value, and means whatever the pass says.
"""

from __future__ import annotations

import re
from collections import Counter, deque
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from spvkit.errors import RefusalError
from spvkit.ir import Block, Copies, Function, Instruction, Module

_S = TypeVar("_S", bound=Hashable)
_V = TypeVar("_V", Instruction, Block, Function)

_LONGEST_NAME = 96


@dataclass(frozen=True, slots=True, eq=False)
class Variant(Generic[_S]):
    """A function to be rewritten for a signature: a clone of `original`, or that itself."""

    original: Function
    signature: _S
    function: Function
    _copies: tuple[Copies, ...] = ()

    def copy_of(self, view: _V) -> _V:
        """Return what stands here for a part of the original. A global stands for itself."""
        for copies in self._copies:
            if view in copies:
                view = copies[view]
        return view


class Variants(Generic[_S]):
    """The variants that one run of a pass makes. Iterating yields each once, new ones included."""

    def __init__(self, module: Module, *, budget: int, hint: str | None = None) -> None:
        """`budget` is the most clones that it makes, and `hint` says how to allow more."""
        self._module = module
        self._budget = budget
        self._hint = hint
        self._clones: dict[tuple[Function, _S], Variant[_S]] = {}
        self._edited: dict[Function, Variant[_S]] = {}
        self._snapshots: dict[Function, Copies] = {}
        self._originals: dict[Function, Function] = {}
        self._waiting: deque[Variant[_S]] = deque()
        self._acyclic: set[Function] = set()
        self._names: Counter[str] = Counter()

    def of(self, function: Function, signature: _S, suffix: str = "") -> Variant[_S]:
        """Return the clone for a signature. A new one is queued, and named with the suffix.

        It starts as the original was before `in_place`, and keeps its parameters until its turn.
        """
        original = self.original(function)
        if found := self._clones.get((original, signature)):
            return found
        self._require_clonable(original)
        source = self._pristine(original)
        copies = source.clone()
        steps = (copies,) if source == original else (self._snapshots[original], copies)
        variant = Variant(original, signature, copies[source], steps)
        variant.function.name = self._name(original, suffix)
        self._clones[original, signature] = variant
        self._originals[variant.function] = original
        self._waiting.append(variant)
        return variant

    def in_place(self, function: Function, signature: _S) -> Variant[_S]:
        """Queue an original itself, once. Call this before editing one that may yet be cloned."""
        if function not in self._edited:
            if any(user.opcode == "OpFunctionCall" for user in function.users):
                self._snapshots[function] = function.clone()
            self._edited[function] = Variant(function, signature, function)
            self._waiting.append(self._edited[function])
        return self._edited[function]

    def original(self, function: Function) -> Function:
        """Return the function that this one is a clone of, or else itself."""
        return self._originals.get(function, function)

    def __iter__(self) -> Iterator[Variant[_S]]:
        while self._waiting:
            yield self._waiting.popleft()

    def finish(self) -> list[Variant[_S]]:
        """Remove the originals and clones that nothing calls, and return the clones that stay.

        Exports and entry points stay. Types and constants go if only what is removed used them.
        """
        snapshots = [copies[original] for original, copies in self._snapshots.items()]
        self._module.prune(*self._originals, *self._originals.values(), *snapshots)
        return [variant for variant in self._clones.values() if variant.function.is_live]

    def _pristine(self, original: Function) -> Function:
        return self._snapshots[original][original] if original in self._snapshots else original

    def _require_clonable(self, original: Function) -> None:
        if original.entry_block is None:
            message = f"%{original.id} is imported, so it has no body to specialize"
            hint = "link the module first"
            raise RefusalError(original.diagnostic("imported-function", message, hint))
        self._require_no_recursion(original)
        if len(self._clones) >= self._budget:
            counts = Counter([original, *self._originals.values()])
            [(most, count)] = counts.most_common(1)
            message = (
                f"this needs more than {self._budget} variants of functions,"
                f" at least {count} of them of %{most.id}"
            )
            raise RefusalError(most.diagnostic("limit", message, self._hint))

    def _require_no_recursion(self, start: Function) -> None:
        path = {} if start in self._acyclic else {start: self._callees(start)}
        while path:
            caller = next(reversed(path))
            callee = next(path[caller], None)
            if callee is None:
                self._acyclic.add(path.popitem()[0])
            elif callee in path:
                callers = list(path)
                cycle = [*callers[callers.index(callee) :], callee]
                names = " -> ".join(f"%{function.id}" for function in cycle)
                message = f"a recursive function cannot be specialized: {names}"
                raise RefusalError(callee.diagnostic("recursion", message))
            elif callee not in self._acyclic:
                path[callee] = self._callees(callee)

    def _callees(self, original: Function) -> Iterator[Function]:
        """`Function.callees` would walk the whole module again after each edit."""
        calls = self._pristine(original).find("OpFunctionCall")
        return iter([self.original(callee_of(call)) for call in calls])

    def _name(self, original: Function, suffix: str) -> str:
        # glslang appends the parameter types, as in `scale(vf3;`.
        stem = (original.name or "").partition("(")[0] or f"function{original.id}"
        words = re.sub(r"\W+", "_", suffix).strip("_") or "variant"
        name = f"{stem}_{words}"[: max(_LONGEST_NAME, len(stem))]
        self._names[name] += 1
        return name if self._names[name] == 1 else f"{name}_{self._names[name]}"


def callee_of(call: Instruction) -> Function:
    """Return the function that an `OpFunctionCall` calls."""
    target = call.operand_definition(0)
    if target.opcode != "OpFunction" or (function := target.function) is None:
        raise RefusalError(call.diagnostic("call-target", f"%{target.id} is not a function"))
    return function
