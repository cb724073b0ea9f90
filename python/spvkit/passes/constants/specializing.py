"""Makes more of a module known, a step at a time: by folding, by variants and by unrolling."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass

from spvkit.errors import Diagnostic
from spvkit.ir import Block, Function, Instruction, Module
from spvkit.passes.constants.dependencies import Dependencies, calls_of
from spvkit.passes.control_flow.unroll_loops import LoopFinder, unroll
from spvkit.rewrite import (
    Accesses,
    AccessPaths,
    Builder,
    Pass,
    Variants,
    callee_of,
    counted,
    fold_constants,
    known_arguments,
    option,
    pointee_of,
    remove_dead_code,
    repair_structure,
    type_of,
    usage_error,
    walk,
)

_MOST_UNROLLED = 50_000
"""The most instructions that unrolling may add in one run."""


@dataclass(frozen=True)
class SpecializingPass(Pass):
    """The options of the passes that copy functions and loops to learn a value."""

    max_variants: int = option(1000, "the most variants of functions to make")
    max_iterations: int = option(64, "the most iterations of a loop to unroll")

    def __post_init__(self) -> None:
        if min(self.max_variants, self.max_iterations) < 0:
            raise usage_error("max-variants and max-iterations cannot be negative")


class Specializer:
    """With `inputs`, it also tells calls apart by which inputs their arguments are copies of."""

    def __init__(self, module: Module, limits: SpecializingPass, *, inputs: bool = False) -> None:
        self._module, self._limits, self._inputs = module, limits, inputs
        self._variants = self._loops = 0
        self._room = _MOST_UNROLLED

    def resolve(self, open_values: Callable[[], Collection[Instruction]]) -> None:
        """Take steps until no value is open or none helps. Each step may erase any instruction."""
        while values := open_values():
            if fold_constants(self._module) != (0, 0):
                remove_dead_code(self._module)
                continue
            dependencies = Dependencies(values)
            if self._copy_code(dependencies):
                continue
            # A value may change in a loop without depending on its counter.
            tests = [] if dependencies.sources else dependencies.loop_tests()
            if not (tests and self._copy_code(Dependencies([*values, *tests]))):
                return

    def notes(self) -> list[Diagnostic]:
        made = [
            ("variants", "made {} of functions", "variant", self._variants),
            ("unrolled-loops", "unrolled {}", "loop", self._loops),
        ]
        return [
            Diagnostic(code=code, message=message.format(counted(count, noun)))
            for code, message, noun, count in made
            if count
        ]

    def obstacle(self, value: Instruction) -> str:
        """Say why a value that `resolve` has left open is not known."""
        dependencies = Dependencies([value])
        if dependencies.sources:
            return f"it depends on %{dependencies.sources[0].id}, which is known only at run time"
        if dependencies.loop_tests():
            return (
                "it changes in a loop that is too large to unroll, or is not counted"
                f" to at most {self._limits.max_iterations} iterations"
            )
        return "it is undefined, inexact, or computed from a specialization constant"

    def _copy_code(self, dependencies: Dependencies) -> bool:
        return self._make_variants(dependencies) or self._unroll(dependencies)

    def _make_variants(self, dependencies: Dependencies) -> bool:
        asked = _relevant_arguments(dependencies)
        known = known_arguments(self._module, asked, inputs=self._inputs)
        signatures: dict[Function, set[Hashable]] = {}
        for call, signature in known.items():
            signatures.setdefault(callee_of(call), set()).add(signature)
        mixed = [function for function, found in signatures.items() if len(found) > 1]
        # Callers go first, so that their variants can share those of their callees.
        below = walk((one for function in mixed for one in function.callees), lambda f: f.callees)
        chosen = set(mixed).difference(below) or set(mixed)
        hint = f"run {self._limits.name} first, with a higher max-variants"
        budget = self._limits.max_variants - self._variants
        variants: Variants[Hashable] = Variants(self._module, budget=budget, hint=hint)
        for call, signature in known.items():
            if (callee := callee_of(call)) in chosen and any(signature):
                call.set_operand(0, variants.of(callee, signature).function)
        self._variants += len(variants.finish())
        return bool(chosen)

    def _unroll(self, dependencies: Dependencies) -> bool:
        """Unroll the outermost loops whose counters matter, or else prepare to see those."""
        functions = dict.fromkeys(one.function for one in dependencies.instructions)
        with_loops = [one for one in functions if one and one.loops]
        if sum(self._expose_counters(one, dependencies) for one in with_loops):
            return True
        # Unrolling erases phis, so they are listed first.
        before, counters = self._loops, set(dependencies.having("OpPhi"))
        for function in with_loops:
            size = len(function.instructions)
            finder = _NeededLoops(self._module, self._limits.max_iterations, self._room)
            finder.counters = counters
            self._loops += unroll(function, finder.loops(function))
            self._room = max(0, self._room - max(0, len(function.instructions) - size))
        return self._loops > before

    def _expose_counters(self, function: Function, dependencies: Dependencies) -> bool:
        if not function.find("OpLoopMerge"):
            repair_structure(self._module, [function])
            return bool(function.find("OpLoopMerge"))
        in_loops = {block for loop in function.loops for block in loop.blocks}
        for parameter in function.parameters:
            if parameter in dependencies.instructions and _is_own_counter(parameter, in_loops):
                _copy_in_and_out(function, parameter)
        # A variable that a debug record declares is never promoted.
        records = [
            use
            for variable in function.find("OpVariable")
            if variable in dependencies.instructions
            for use in set(variable.uses).difference(variable.users)
            if use.function
        ]
        self._module.erase(*dict.fromkeys(records))
        return function.promote_variables() > 0


class _NeededLoops(LoopFinder):
    """The module is invalid with these loops, so any that can be counted is unrolled."""

    counters: set[Instruction]
    takes_nests = True

    def is_candidate(self, merge: Instruction) -> bool:
        return merge.block is not None and not self.counters.isdisjoint(merge.block.instructions)

    def is_wanted(self, counters: list[Instruction], body: list[Instruction]) -> bool:
        return True


def _is_own_counter(parameter: Instruction, in_loops: set[Block]) -> bool:
    """Say whether a loop stores an integer through a pointer that nothing else can reach."""
    type, users, function = type_of(parameter), parameter.users, parameter.function
    if not (function and type.storage_class == "Function" and pointee_of(parameter).kind == "Int"):
        return False
    position = 1 + function.parameters.index(parameter)

    def is_alone(call: Instruction) -> bool:
        others = list(call.operand_definitions)
        own = others.pop(position)
        roots = (AccessPaths().of(one).root for one in others if type_of(one).storage_class)
        return own.opcode == "OpVariable" and all(
            root != own and root.opcode in ("OpVariable", "OpFunctionParameter") for root in roots
        )

    return (
        all(parameter in (user.effects.reads, user.effects.writes) for user in users)
        and any(user.opcode == "OpStore" and user.block in in_loops for user in users)
        and all(map(is_alone, calls_of(function)))
    )


def _copy_in_and_out(function: Function, parameter: Instruction) -> None:
    local = function.add_variable(pointee_of(parameter))
    parameter.replace_uses(local, users=parameter.users)
    code = Builder.at_start(function)
    code.store(code.load(parameter), local)
    for code in Builder.at_returns(function):
        code.store(code.load(local), parameter)


def _relevant_arguments(dependencies: Dependencies) -> dict[Instruction, list[Instruction]]:
    """Return the arguments and the Private variables that matter at each call."""
    asked: dict[Instruction, list[Instruction]] = {}
    for parameter in dependencies.having("OpFunctionParameter"):
        if function := parameter.function:
            position = 1 + function.parameters.index(parameter)
            for call in calls_of(function):
                asked.setdefault(call, []).append(call.operand_definition(position))
    for variable in dependencies.having("OpVariable"):
        if type_of(variable).storage_class == "Private":
            readers = (user.function for _, user in Accesses(variable) if user.effects.reads)
            for function in walk(filter(None, readers), lambda function: function.callers):
                for call in calls_of(function):
                    asked.setdefault(call, []).append(variable)
    return asked
