"""Vulkan: repair what is broken, and leave a correct module alone."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from spvkit import _checking
from spvkit._checking import VERSIONS, Validation
from spvkit.ir import Module
from spvkit.passes import (
    AddExecutionModes,
    ConvertMismatchedValues,
    DeclareRequirements,
    DirectVariableAccess,
    DropIdleDecorations,
    DropKernelHints,
    DropOverlappingMembers,
    FixBlocks,
    FixMemorySemantics,
    FixOperandTypes,
    FixPointerTypes,
    FixStageVariables,
    FlattenDescriptorArrays,
    FoldMemberIndices,
    HoistVariables,
    ListInterfaces,
    MakeOperandsConstant,
    MergePhiEntries,
    Pass,
    PlaceInterlocks,
    RemoveInvalidCode,
    ResolvePointerCasts,
    ScalarReplacement,
    SplitMultiEntryLoops,
    StripForbiddenLayouts,
    Structurize,
    SupplyCounters,
    TraceInterpolants,
    WrapScalarBuiltIns,
)
from spvkit.passes._manager import Pipeline, Report

_PASSES: tuple[Pass, ...] = (
    # These two come before admission, since they remove faults that bar a module from the others.
    RemoveInvalidCode(),
    FoldMemberIndices(),
    # The others take it that each call has all its arguments.
    SupplyCounters(),
    # These free the others from faults of form, and from uses of pointers that mean nothing.
    DropKernelHints(),
    MergePhiEntries(),
    HoistVariables(),
    # A cast can hide which variable a pointer is into, and with that its storage class.
    ResolvePointerCasts(),
    FixPointerTypes(),
    # Early, so that the parts that choose a resource or an offset can be folded.
    ScalarReplacement(only_illegal=True),
    # A choice of handles that constants decide then needs no test at run time.
    MakeOperandsConstant(),
    TraceInterpolants(),
    # An illegal pointer may be unable to cross the joins that the next two make.
    DirectVariableAccess(only_illegal=True),
    # A structured function is never touched again, so loops are split first.
    SplitMultiEntryLoops(),
    Structurize(),
    # Where interlocks can stand depends on the final constructs.
    PlaceInterlocks(),
    ConvertMismatchedValues(),
    # `check` gives one fault for each instruction, and finds these three kinds in this order.
    FixOperandTypes(),
    DeclareRequirements(),
    FixMemorySemantics(),
    DropIdleDecorations(),
    FlattenDescriptorArrays(),
    # Only an array of one dimension is judged as an array of blocks.
    FixBlocks(),
    DropOverlappingMembers(),
    StripForbiddenLayouts(),
    FixStageVariables(),
    WrapScalarBuiltIns(),
    AddExecutionModes(),
    ListInterfaces(),
    # For what the repairs have left unused.
    RemoveInvalidCode(),
)

_PIPELINE = Pipeline(_PASSES, is_target=True)


@dataclass(frozen=True)
class Vulkan:
    """`vulkan`, or one version of it such as `vulkan1.2`."""

    name: str = "vulkan"
    passes: ClassVar[tuple[Pass, ...]] = _PASSES
    """Its passes in order, for another target to start from."""

    def legalize(self, module: Module, *, validate: Validation) -> Report:
        validator = _checking.find_validator(validate)
        exact = _checking.environment(module, self.name)
        report = _PIPELINE.apply(module)
        if validator:
            _checking.require_valid(module, exact, validator)
        return report


def default_version(target: str) -> int | None:
    """Return the minor version for assembly that states none, if the usual one is too high."""
    return 0 if VERSIONS.get(target) == 0 else None
