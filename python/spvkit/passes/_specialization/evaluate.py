"""Moves the work on specialization constants into the functions."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache

from spvkit.ir import Id, Instruction, Module
from spvkit.passes._base import OptionlessPass, when
from spvkit.passes._code import Code
from spvkit.passes._entry_code import (
    at_start,
    initialized_by,
    store_initializers,
    users_by_function,
)
from spvkit.passes._notes import refusal
from spvkit.passes._reaching import flood, walk
from spvkit.passes._specialization.folding import count_to_write
from spvkit.passes._specialization.freeze import demands
from spvkit.passes._specialization.values import DERIVED, SCALARS
from spvkit.passes._values import FREEZE_HINT, type_of

# These can fail when a pipeline is made, if one operand is known by then.
_FRAGILE = (
    *("Div", "Mod", "Rem", "Logical", "Arithmetic", "AccessChain", "Dynamic", "ExtInst"),
    *("OpBitFieldInsert", "OpBitFieldSExtract", "OpBitFieldUExtract"),
)
_OPAQUE = ("OpLoad", "OpPhi", "OpFunctionCall", "OpVariable")


class EvaluateSpecConstants(OptionlessPass):
    """Compute specialization operations and composites in the functions that use them."""

    _trigger = when(*DERIVED)

    def apply(self, module: Module) -> None:
        derived = module.find(*DERIVED)
        if not derived:
            return
        for constant in derived:
            if reason := next(demands(constant), None):
                message = f"%{constant.id} must be a constant, since {reason}"
                raise refusal(constant, "spec-constant", message, FREEZE_HINT)
        store_initializers(module, initialized_by(derived))
        positions = {constant: position for position, constant in enumerate(derived)}
        for function, users in users_by_function(derived).items():
            code = at_start(function)
            values: dict[Instruction, Instruction] = {}
            for constant in sorted(_with_sources(users), key=positions.__getitem__):
                inputs = [values.get(source, source) for source in constant.operand_definitions]
                values[constant] = _compute(constant, inputs, code)
            for constant, own_users in users.items():
                constant.replace_uses(values[constant], users=own_users)
        module.erase(*derived)


class ShieldOverrides(OptionlessPass):
    """Read an override through a variable where some value of it would fail the pipeline."""

    _trigger = when(*SCALARS)

    def apply(self, module: Module) -> None:
        overrides = module.find(*SCALARS)
        exposure = _Exposure(overrides)
        for override in overrides:
            if override not in exposure.values or any(demands(override)):
                continue
            copy = module.add_variable(type_of(override), "Private", override)
            for function, users in users_by_function([override]).items():
                if readers := [user for user in users[override] if user.opcode != "OpVariable"]:
                    override.replace_uses(at_start(function).load(copy), users=readers)
                    exposure.cut(readers)


def _with_sources(roots: Iterable[Instruction]) -> set[Instruction]:
    return flood(
        roots, lambda user: (one for one in user.operand_definitions if one.opcode in DERIVED)
    )


def _compute(constant: Instruction, inputs: list[Instruction], code: Code) -> Instruction:
    type = type_of(constant)
    if constant.opcode == "OpSpecConstantOp":
        opcode, *rest = constant.operands
        literals = [operand for operand in rest if not isinstance(operand, Id)]
        return code.add(str(opcode), *inputs, *literals, type=type)
    repeats = count_to_write(type) if "Replicate" in constant.opcode else 1
    return code.add("OpCompositeConstruct", *inputs * repeats, type=type)


class _Exposure:
    """The values that reach a fragile operation by way of constant expressions alone."""

    def __init__(self, overrides: Iterable[Instruction]) -> None:
        is_folded = cache(_is_folded)
        sources: defaultdict[Instruction, list[Instruction]] = defaultdict(list)
        for value in walk(overrides, lambda value: filter(is_folded, value.users)):
            for user in value.users:
                if _is_fragile(user) or is_folded(user):
                    sources[user].append(value)
        failing = [user for user in sources if _is_fragile(user) or _may_overflow(user)]
        self.values = flood(failing, sources.__getitem__)
        self._sources = sources
        self._ways_on = Counter(source for user in self.values for source in sources[user])

    def cut(self, readers: Iterable[Instruction]) -> None:
        """Take note that these now have an operand which is known only at run time."""
        waiting = [reader for reader in readers if not _is_fragile(reader)]
        for user in waiting:
            if user in self.values:
                self.values.remove(user)
                self._ways_on.subtract(self._sources[user])
                waiting += [
                    source
                    for source in self._sources[user]
                    if not self._ways_on[source] and not _may_overflow(source)
                ]


def _is_fragile(user: Instruction) -> bool:
    return user.opcode.endswith(_FRAGILE)


def _may_overflow(user: Instruction) -> bool:
    """A float that does is an error too."""
    return user.opcode.startswith(("OpF", "OpConvert", "OpVectorTimes", "OpDot"))


def _is_folded(user: Instruction) -> bool:
    """Say whether it may be a constant expression. A fragile one fails even if it is not."""
    if user.id is None or user.opcode in _OPAQUE or not user.function or _is_fragile(user):
        return False
    return not any(source.opcode in _OPAQUE for source in user.operand_definitions)
