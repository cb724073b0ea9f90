"""Traces each resource of a rewritten module back to what the host had on Vulkan."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from spvkit import _native
from spvkit.errors import Diagnostic
from spvkit.ir import EntryPoint, Instruction, Module
from spvkit.passes._host import Derived, Unfiltered, place_of
from spvkit.webgpu._report import Resource, identity

STAGES = {"Vertex": "vertex", "Fragment": "fragment", "GLCompute": "compute"}
_SUFFIXES = ("sampler", "comparison", "non-filtering", "layer-count")
_WITHOUT_FILTER = {"float": "unfilterable-float", "filtering": "non-filtering"}


@dataclass(frozen=True, eq=False)
class Claim:
    """A variable's need for a binding."""

    variable: Instruction
    resource: Resource
    entry_points: frozenset[int]
    is_comparison: bool
    alias: int = 0
    """How many variables that the same entry points use are the same resource, and came first."""


def bound_variables(module: Module) -> list[Instruction]:
    """Return the resources, in the order in which naga describes them."""
    candidates = module.variables("Uniform", "UniformConstant", "StorageBuffer")
    return [one for one in candidates if {"DescriptorSet", "Binding"} <= one.decorations.keys()]


def reflected_entry_points(module: Module) -> Sequence[EntryPoint]:
    """Return them in the order in which naga describes them, which is that of their functions."""
    entries = module.entry_points
    if len(entries) == 1:
        return entries
    positions = {function: position for position, function in enumerate(module.functions)}
    return sorted(entries, key=lambda entry: positions[entry.function])


def find_claims(
    module: Module, reflected: Sequence[_native.ReflectedResource], notes: Sequence[Diagnostic]
) -> list[Claim]:
    """Describe the resources of a module whose bindings have not yet been assigned."""
    derivations = {note.variable: note for note in notes if isinstance(note, Derived)}
    entries = [(one.name, STAGES[one.execution_model]) for one in reflected_entry_points(module)]
    pairs = zip(bound_variables(module), reflected, strict=True)
    claims = [_claim(variable, facts, entries, derivations) for variable, facts in pairs]
    unfiltered = {id for note in notes if isinstance(note, Unfiltered) for id in note.variables}
    return _tell_apart(
        [_unfiltered(one) if one.variable.id in unfiltered else one for one in claims]
    )


def _unfiltered(claim: Claim) -> Claim:
    fields = claim.resource.layout.items()
    layout = {name: _WITHOUT_FILTER.get(str(value), value) for name, value in fields}
    return replace(claim, resource=replace(claim.resource, layout=layout))


def _claim(
    variable: Instruction,
    facts: _native.ReflectedResource,
    entries: Sequence[tuple[str, str]],
    derivations: dict[int, Derived],
) -> Claim:
    history, origin = [], variable.id or 0
    while step := derivations.get(origin):
        history.append(step)
        if step.origin is None or any(step.origin == earlier.variable for earlier in history):
            break
        origin = step.origin
    parts = {step.part for step in history}
    element = next((step.element for step in history if step.element is not None), None)
    place = place_of(variable) or (0, 0)
    made = next((part for part in ("push-constants", "host-values") if part in parts), None)
    key = made or "{}.{}".format(*place) + ("" if element is None else f"[{element}]")
    users = [entries[index] for index in facts["entry_points"]]
    resource = Resource(
        key=key + "".join(f":{part}" for part in _SUFFIXES if part in parts),
        name=variable.name,
        old=None if made else place,
        new=place,
        element=element,
        stages=tuple(dict.fromkeys(stage for _, stage in users)),
        entry_points=tuple(dict.fromkeys(name for name, _ in users)),
        kind=facts["kind"],
        layout=facts["layout"],
    )
    return Claim(variable, resource, frozenset(facts["entry_points"]), "comparison" in parts)


def _tell_apart(claims: list[Claim]) -> list[Claim]:
    """Give a key of its own to each variable that was declared at the place of another."""
    textures = {claim.resource.key for claim in claims if claim.resource.kind == "texture"}
    aliases: Counter[tuple[object, int]] = Counter()
    namesakes: Counter[tuple[object, int]] = Counter()
    result = []
    for claim in claims:
        key = claim.resource.key
        if claim.resource.kind == "sampler" and key in textures:
            key += ":sampler"
        alias = _count(aliases, identity(claim.resource), claim.entry_points)
        if earlier := _count(namesakes, key, claim.entry_points):
            key += f"#{earlier + 1}"
        if alias or key != claim.resource.key:
            result.append(replace(claim, resource=replace(claim.resource, key=key), alias=alias))
        else:
            result.append(claim)
    return result


def _count(counts: Counter[tuple[object, int]], what: object, entry_points: frozenset[int]) -> int:
    """Return a number that no earlier variable of these entry points has had for `what`."""
    number = max((counts[what, entry] for entry in entry_points), default=0)
    for entry in entry_points:
        counts[what, entry] = number + 1
    return number
