"""Keeps in a module what a second translation could not find out again.

A file that is rewritten in place has lost its original. Without these records, the next report
would take its moved resources for Vulkan's, and omit its frozen constants and differences.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from operator import attrgetter
from typing import Any

from spvkit import _history
from spvkit.errors import Diagnostic, RefusalError
from spvkit.ir import Module
from spvkit.passes._specialization.values import rounded
from spvkit.webgpu._report import HostReport, Place, Resource, identity
from spvkit.webgpu._resources import Claim, _count

_KIND = "host"
_FIELDS = ("resources", "host_values", "constants", "differences")


def store(module: Module, host: HostReport) -> None:
    lasting = replace(
        host,
        resources=tuple(filter(_has_a_past, host.resources)),
        constants=tuple(constant for constant in host.constants if constant.frozen),
    ).to_json()
    _history.replace(module, _KIND, ([name, item] for name in _FIELDS for item in lasting[name]))


def _has_a_past(resource: Resource) -> bool:
    is_unfiltered = not {"unfilterable-float", "non-filtering"}.isdisjoint(resource.layout.values())
    is_renamed = resource.key != "{}.{}".format(*resource.new)
    return resource.old != resource.new or is_renamed or is_unfiltered


def load(module: Module) -> HostReport | None:
    """Return the stored parts of an earlier report, if there are any."""
    if not (records := _history.read(module, _KIND)):
        return None
    fields: dict[str, Any] = {name: [] for name in (*_FIELDS, "entry_points", "features")}
    try:
        for name, item in records:
            fields[name].append(item)
        return HostReport._from_json({**fields, "limits": {}})
    except (LookupError, TypeError, ValueError):
        raise _history.unreadable("is damaged") from None


def require_same_constants(earlier: HostReport, wanted: Mapping[str, object]) -> None:
    """Refuse another value for a constant that is frozen already."""
    for constant in earlier.constants:
        key = str(constant.spec_id) if str(constant.spec_id) in wanted else constant.name
        if key is not None and key in wanted and not _is_same_value(wanted[key], constant.value):
            message = f"the constant {key} was frozen at {constant.value} by an earlier run"
            hint = "translate the original"
            raise RefusalError(Diagnostic(code="wrong-setting", message=message, hint=hint))


def _is_same_value(given: Any, frozen: float) -> bool:
    """A frozen float has been rounded to its type, which may have 16 bits."""
    if isinstance(frozen, float):
        return any(repr(rounded(given, width)) == repr(frozen) for width in (16, 32, 64))
    return bool(given == frozen)


def restore_claims(earlier: HostReport, claims: Iterable[Claim]) -> Iterator[Claim]:
    """Give each resource its Vulkan identity again. It moves only if the user places it."""
    known: dict[tuple[Place | None, frozenset[str]], Resource] = {
        (one.new, frozenset(one.entry_points)): one for one in earlier.resources
    }
    aliases: Counter[tuple[object, int]] = Counter()
    for claim in claims:
        now = claim.resource
        if then := known.get((now.old, frozenset(now.entry_points))):
            now = replace(now, key=then.key, old=then.old, element=then.element, layout=then.layout)
        # Variables that shared a binding on Vulkan are alike again, and must stay apart.
        alias = _count(aliases, identity(now), claim.entry_points)
        yield replace(claim, resource=now, alias=alias, is_placed=then is not None)


def relative_to(module: Module, host: HostReport) -> HostReport:
    """Return the report as if this module, and not its lost original, had been Vulkan's."""
    if (earlier := load(module)) is None:
        return host
    places = {(one.key, one.entry_points): one.new for one in earlier.resources}
    resources = [
        replace(one, old=places.get((one.key, one.entry_points), one.old)) for one in host.resources
    ]
    constants = [constant for constant in host.constants if constant not in earlier.constants]
    return replace(host, resources=tuple(resources), constants=tuple(constants))


def merged(earlier: HostReport, host: HostReport) -> HostReport:
    codes = {difference.code for difference in earlier.differences}
    constants = *earlier.constants, *host.constants
    return replace(
        host,
        host_values=earlier.host_values or host.host_values,
        constants=tuple(sorted(constants, key=attrgetter("spec_id"))),
        differences=(
            *earlier.differences,
            *(difference for difference in host.differences if difference.code not in codes),
        ),
    )
