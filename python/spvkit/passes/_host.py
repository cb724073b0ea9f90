"""What passes ask of the host and tell it. The `webgpu` target reports from these notes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeVar

from spvkit.errors import Diagnostic, RefusalError
from spvkit.ir import Instruction, Module

_T = TypeVar("_T")

NO_CURE_HINT = "no option allows it: write the shader without it, or keep it for Vulkan"

Part = Literal[
    "sampler", "comparison", "non-filtering", "push-constants", "host-values", "layer-count"
]


@dataclass(frozen=True, kw_only=True)
class Derived(Diagnostic):
    """A resource that a pass made. One with an origin has its origin's set and binding."""

    code: str = "derived-resource"
    variable: int
    origin: int | None = None
    """The id of the variable that it was made from, which may be gone."""
    part: Part | None = None
    """What sets it apart from the origin. The texture of a combined sampler needs nothing."""
    element: int | None = None
    """Its position in the origin, a descriptor array, counted through all dimensions."""


@dataclass(frozen=True, kw_only=True)
class Supplied(Diagnostic):
    """A built-in that the host must now write into the `host-values` buffer, as 32 bits."""

    code: str = "host-value"
    built_in: str
    offset: int


@dataclass(frozen=True, kw_only=True)
class Frozen(Diagnostic):
    """A specialization constant that can no longer be overridden."""

    code: str = "frozen-constant"
    spec_id: int
    name: str | None
    value: bool | int | float


@dataclass(frozen=True, kw_only=True)
class Difference(Diagnostic):
    """Behaviour that WebGPU forces to differ from Vulkan's, or something that the host must do."""


@dataclass(frozen=True, kw_only=True)
class Unfiltered(Difference):
    """A depth texture that is read as a colour, which WebGPU does not filter."""

    variables: tuple[int, ...]
    """The texture, and the samplers that it is used with."""


def place_of(variable: Instruction) -> tuple[int, int] | None:
    """Return a resource's set and binding."""
    decorations = variable.decorations
    if "Binding" not in decorations:
        return None
    return int(decorations.get("DescriptorSet", (0,))[0]), int(decorations["Binding"][0])


def free_binding(module: Module) -> int:
    """Return the lowest binding in set 0 that nothing has."""
    taken = set(map(place_of, module.decorated("Binding")))
    return next(binding for binding in range(len(taken) + 1) if (0, binding) not in taken)


def setting_for(variable: Instruction, table: Mapping[str, _T]) -> _T | None:
    """Return what the user has said about a resource, by its name or as `set.binding`."""
    keys = variable.name, "{}.{}".format(*place_of(variable) or ("", ""))
    return next((table[key] for key in keys if key is not None and key in table), None)


def missing_setting(variable: Instruction, what: str, table: str, example: str) -> RefusalError:
    """Make the refusal for something that only the user knows. `example` is a value in TOML."""
    key = "{}.{}".format(*place_of(variable) or (0, 0))
    hint = f'add the line `"{key}" = {example}` under [webgpu.{table}] in spvkit.toml'
    message = f"WebGPU needs {what} of %{variable.id}, which the module does not state"
    return RefusalError(variable.diagnostic("missing-setting", message, hint))


def inexpressible(instruction: Instruction, feature: str, hint: str | None = None) -> RefusalError:
    """Make the refusal for a feature, such as `ray tracing`, that WebGPU lacks."""
    message = f"WebGPU cannot express {feature}"
    return RefusalError(
        instruction.diagnostic("webgpu-inexpressible", message, hint or NO_CURE_HINT)
    )
