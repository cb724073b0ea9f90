"""Runs the target on one module, or on the stages of a pipeline."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import chain, repeat
from operator import attrgetter

from spvkit import _checking, _guards, _native, _wgsl
from spvkit._running import PassReport, Program, Report
from spvkit.errors import CheckError, Diagnostic, RefusalError
from spvkit.ir import Module
from spvkit.passes._host import Derived
from spvkit.passes._inexpressible import refuse_what_remains
from spvkit.passes._interfaces.built_ins import without_sample_masks
from spvkit.passes._interfaces.varyings import MatchInterpolation, interpolation_wanted
from spvkit.targets import _vulkan, _webgpu
from spvkit.webgpu import _bindings, _stored_report
from spvkit.webgpu._describing import describe
from spvkit.webgpu._features import raise_if_for_a_feature
from spvkit.webgpu._options import Options
from spvkit.webgpu._report import Place
from spvkit.webgpu._resources import Claim, find_claims

# WebGPU's uniform buffers are freer than std140, but do not match any rule of Vulkan's.
_VALIDATOR_FLAGS = ("--scalar-block-layout",)
_DEFAULTS = Options()
_MOST_PROGRAMS = 64
_programs: dict[str, Program] = {}
_NO_MOVES = PassReport("assign-bindings", False)


class Rewritten:
    """A module after the target's passes, whose bindings are still those of Vulkan."""

    def __init__(self, module: Module, options: Options) -> None:
        self._module, self._options = module, options
        self._first_bindings = _native.bindings(module._handle)
        self._earlier = _stored_report.load(module)
        if self._earlier:
            _stored_report.require_same_constants(self._earlier, options.constants)
        report = _program_for(options).apply(module)
        _checking.verify(module)
        refuse_what_remains(module)
        self._passes = report.passes
        self._notes = list(chain.from_iterable(filter(None, map(_notes_of, report.passes))))

    def interpolate(self, wanted: Mapping[str, str]) -> None:
        report = Program([MatchInterpolation(wanted)]).apply(self._module)
        if report.changed:
            self._passes += report.passes

    def may_need_moves(self) -> bool:
        if self._options.bindings or any(map(isinstance, self._notes, repeat(Derived))):
            return True
        # With nothing derived, it has no binding that it did not start with.
        bound = self._first_bindings and _native.bindings(self._module._handle)
        return len({place for _, place in bound if _bindings.is_within_limits(place)}) < len(bound)

    def stage(self) -> _bindings.Stage:
        try:
            reflection = _native.reflect_for_webgpu(self._module._handle)
        except RefusalError as error:
            raise_if_for_a_feature(self._module, error)
            raise
        claims = self._claims(reflection)
        reserved = frozenset(place for _, place in self._first_bindings)
        return _bindings.Stage(claims, self._options.bindings, reserved)

    def _claims(self, reflection: _native.Reflection) -> list[Claim]:
        claims = find_claims(self._module, reflection, self._notes)
        return (
            list(_stored_report.restore_claims(self._earlier, claims)) if self._earlier else claims
        )

    def finish(
        self, places: Mapping[Claim, Place], claims: Sequence[Claim] | None, validator: str | None
    ) -> Report:
        """Move the resources, have naga judge the result, and describe it."""
        module = self._module
        moves = {one: places[one] for one in claims or () if places[one] != one.resource.new}
        notes = tuple(map(_move, moves, moves.values()))
        reflection = self._validate(validator)
        if claims is None:
            claims = self._claims(reflection)
        assigned = PassReport(_NO_MOVES.name, True, notes) if moves else _NO_MOVES
        host = describe(module, reflection, claims, moves, self._notes)
        if self._earlier:
            host = _stored_report.merged(self._earlier, host)
            _stored_report.store(module, host)
        module._webgpu_revision = module._handle.revision()
        host = replace(host, differences=_plain(host.differences))
        passes = [
            replace(one, notes=_plain(one.notes)) if one.notes else one for one in self._passes
        ]
        return Report((*passes, assigned), host)

    def _validate(self, validator: str | None) -> _native.Reflection:
        module = self._module
        if validator:
            environment = _vulkan.environment(module, "vulkan")
            _checking.verify(without_sample_masks(module), environment, validator, _VALIDATOR_FLAGS)
        try:
            return _wgsl.validate(module, wgsl_only=self._options.wgsl_only)
        except RefusalError as error:
            raise_if_for_a_feature(module, error)
            raise


_notes_of = attrgetter("notes")


def _plain(notes: Iterable[Diagnostic]) -> tuple[Diagnostic, ...]:
    """Drop the fields that were only for the target, so that a report equals its stored form."""
    return tuple([Diagnostic._from_json(note.to_json()) for note in notes])


def _program_for(options: Options) -> Program:
    """Making one takes longer than running it on a small module."""
    # Options hold tables, and so have no hash.
    key = "" if options is _DEFAULTS else repr(options)
    if (program := _programs.get(key)) is None:
        if len(_programs) >= _MOST_PROGRAMS:
            _programs.clear()
        # The copy has tables of its own.
        program = _programs[key] = Program(_webgpu.passes(replace(options)), is_target=True)
    return program


def _move(claim: Claim, place: Place) -> Diagnostic:
    claim.variable.decorate("DescriptorSet", place[0]).decorate("Binding", place[1])
    message = "the resource {} is at group {}, binding {}".format(claim.resource.key, *place)
    return Diagnostic(code="moved-binding", message=message)


def legalize_pipeline(
    modules: Iterable[Module], options: Options | None = None, *, validate: bool = False
) -> list[Report]:
    """Legalize the stages of a pipeline in place, with bindings that agree: all, or none."""
    validator = _checking.find_validator() if validate else None
    stages = list(modules)
    handles = list(map(_guards.handle_of, stages))
    with _native.Transaction(handles[0]) if len(handles) == 1 else _transactions(handles):
        try:
            return _legalize_together(stages, options or _DEFAULTS, validator)
        except Exception as error:
            _guards.raise_if_stray(error, "the target webgpu")
            raise


@contextmanager
def _transactions(handles: Iterable[_native.Module]) -> Iterator[None]:
    with ExitStack() as transactions:
        # All threads take their modules in one order, so that no two wait for each other.
        for handle in sorted(handles, key=id):
            transactions.enter_context(_native.Transaction(handle))
        yield


def _legalize_together(
    modules: Sequence[Module], options: Options, validator: str | None
) -> list[Report]:
    rewritten = [Rewritten(module, options) for module in modules]
    if len(rewritten) == 1 and not rewritten[0].may_need_moves():
        return [rewritten[0].finish({}, None, validator)]
    if len(rewritten) > 1:
        wanted = interpolation_wanted(modules)
        for one in rewritten:
            one.interpolate(wanted)
    parts = [one.stage() for one in rewritten]
    places = _bindings.plan(parts)
    pairs = zip(rewritten, parts, strict=True)
    return [one.finish(places, part.claims, validator) for one, part in pairs]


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
