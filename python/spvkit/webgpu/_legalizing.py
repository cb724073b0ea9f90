"""Runs the target on one module, or on the stages of a pipeline."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace

from spvkit import _checking, _guards, _native, _wgsl
from spvkit._running import PassReport, Report, run_atomically
from spvkit.errors import CheckError, Diagnostic, RefusalError
from spvkit.ir import Module
from spvkit.passes._host import Derived, inexpressible, place_of
from spvkit.passes._inexpressible import lasting_obstacles
from spvkit.passes._interfaces.built_ins import without_sample_masks
from spvkit.passes._interfaces.varyings import MatchInterpolation, interpolation_wanted
from spvkit.targets import _vulkan, _webgpu
from spvkit.webgpu import _bindings
from spvkit.webgpu._describing import describe
from spvkit.webgpu._features import naming_features
from spvkit.webgpu._options import Options
from spvkit.webgpu._report import Place
from spvkit.webgpu._resources import Claim, bound_variables, find_claims

# WebGPU's uniform buffers are freer than std140, but do not match any rule of Vulkan's.
_VALIDATOR_FLAGS = ("--scalar-block-layout",)
# Making these takes as long as running the passes on a small module.
_DEFAULTS = Options()
_DEFAULT_PASSES = _webgpu.passes(_DEFAULTS)


class Rewritten:
    """A module after the target's passes, whose bindings are still those of Vulkan."""

    def __init__(self, module: Module, options: Options) -> None:
        self._module, self._options = module, options
        self._reserved = frozenset(filter(None, map(place_of, module.decorated("Binding"))))
        passes = _DEFAULT_PASSES if options == _DEFAULTS else _webgpu.passes(options)
        self._report = run_atomically(module, passes, self._verify)
        self._notes = [note for one in self._report for note in one.notes]

    def _verify(self) -> None:
        _checking.verify(self._module)
        for instruction, feature in lasting_obstacles(self._module):
            raise inexpressible(instruction, feature)

    def interpolate(self, wanted: Mapping[str, str]) -> None:
        report = run_atomically(self._module, [MatchInterpolation(wanted)])
        if report.changed:
            self._report = Report((*self._report, *report))

    def may_need_moves(self) -> bool:
        places = [place_of(variable) or (0, 0) for variable in bound_variables(self._module)]
        return (
            bool(self._options.bindings)
            or any(isinstance(note, Derived) for note in self._notes)
            or len({place for place in places if _bindings.is_within_limits(place)}) < len(places)
        )

    def stage(self) -> _bindings.Stage:
        with naming_features(self._module):
            reflected = _native.reflect_for_webgpu(self._module._handle)
        claims = find_claims(self._module, reflected, self._notes)
        return _bindings.Stage(claims, self._options.bindings, self._reserved)

    def finish(
        self, places: Mapping[Claim, Place], claims: Sequence[Claim] | None, validator: str | None
    ) -> Report:
        """Move the resources, have naga judge the result, and describe it."""
        module = self._module
        moves = tuple(
            [_move(one, places[one]) for one in claims or () if places[one] != one.resource.new]
        )
        if validator:
            environment = _vulkan.environment(module, "vulkan")
            _checking.verify(without_sample_masks(module), environment, validator, _VALIDATOR_FLAGS)
        with naming_features(module):
            verdict = _wgsl.validate(module, wgsl_only=self._options.wgsl_only)
        if claims is None:
            claims = find_claims(module, verdict["resources"], self._notes)
        module._webgpu_revision = module._handle.revision()
        passes = (*self._report.passes, PassReport("assign-bindings", bool(moves), moves))
        return Report(passes, describe(module, verdict, claims, self._notes))


def _move(claim: Claim, place: Place) -> Diagnostic:
    claim.variable.decorate("DescriptorSet", place[0]).decorate("Binding", place[1])
    message = "the resource {} is at group {}, binding {}".format(claim.resource.key, *place)
    return Diagnostic(code="moved-binding", message=message)


def legalize_stages(
    stages: Sequence[tuple[Module, Options]], validator: str | None = None
) -> list[Report]:
    with ExitStack() as transactions:
        # All threads take their modules in one order, so that no two wait for each other.
        for module in sorted((module for module, _ in stages), key=id):
            transactions.enter_context(module.transaction())
        try:
            return _legalize_together(stages, validator)
        except Exception as error:
            _guards.raise_if_stray(error, "the target webgpu")
            raise


def _legalize_together(
    stages: Sequence[tuple[Module, Options]], validator: str | None
) -> list[Report]:
    rewritten = [Rewritten(module, options) for module, options in stages]
    if len(rewritten) == 1 and not rewritten[0].may_need_moves():
        return [rewritten[0].finish({}, None, validator)]
    if len(rewritten) > 1:
        wanted = interpolation_wanted(module for module, _ in stages)
        for one in rewritten:
            one.interpolate(wanted)
    parts = [one.stage() for one in rewritten]
    places = _bindings.plan(parts)
    pairs = zip(rewritten, parts, strict=True)
    return [one.finish(places, part.claims, validator) for one, part in pairs]


def legalize_pipeline(
    modules: Iterable[Module], options: Options | None = None, *, validate: bool = False
) -> list[Report]:
    """Legalize the stages of a pipeline in place, with bindings that agree: all, or none."""
    validator = _checking.find_validator() if validate else None
    return legalize_stages([(module, options or _DEFAULTS) for module in modules], validator)


def link(stages: Sequence[tuple[Module, Options]]) -> list[Options]:
    """Return options under which each stage, on its own, gets the pipeline's bindings.

    The modules are used up. One that is refused has no say, and will be refused again on its own.
    """
    parts: dict[int, _bindings.Stage] = {}
    for index, (module, options) in enumerate(stages):
        try:
            parts[index] = Rewritten(module, options).stage()
        except (RefusalError, CheckError):
            continue
    places = _bindings.plan(list(parts.values()))
    linked = [options for _, options in stages]
    wanted = interpolation_wanted(stages[index][0] for index in parts)
    for index, part in parts.items():
        used = (claim for claim in part.claims if claim.entry_points)
        linked[index] = replace(
            linked[index],
            bindings={one.resource.key: places[one] for one in used},
            _interpolation=wanted,
        )
    return linked
