"""The two refusals that WebGPU's passes share."""

from __future__ import annotations

from spvkit.errors import RefusalError
from spvkit.ir import Instruction
from spvkit.rewrite import binding_of, refusal

NO_CURE_HINT = "no option allows it: write the shader without it, or keep it for Vulkan"


def missing_setting(variable: Instruction, what: str, table: str, example: str) -> RefusalError:
    """Make the refusal for something that only the user knows. `example` is a value in TOML."""
    key = "{}.{}".format(*binding_of(variable) or (0, 0))
    hint = f'add the line `"{key}" = {example}` under [webgpu.{table}] in spvkit.toml'
    message = f"WebGPU needs {what} of %{variable.id}, which the module does not state"
    return refusal(variable, "missing-setting", message, hint)


def inexpressible(instruction: Instruction, feature: str, hint: str | None = None) -> RefusalError:
    """Make the refusal for a feature, such as `ray tracing`, that WebGPU lacks."""
    message = f"WebGPU cannot express {feature}"
    return refusal(instruction, "webgpu-inexpressible", message, hint or NO_CURE_HINT)
