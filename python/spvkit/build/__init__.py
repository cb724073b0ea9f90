"""Writes compute kernels from Python, with structured control flow and typed values."""

from spvkit.build._errors import MismatchError
from spvkit.build._function import FunctionBuilder, Switch
from spvkit.build._kernel import Kernel
from spvkit.build._references import Reference
from spvkit.build._sizes import array
from spvkit.build._types import (
    Type,
    bool_,
    f16,
    f32,
    f64,
    i8,
    i16,
    i32,
    i64,
    matrix,
    struct,
    u8,
    u16,
    u32,
    u64,
    vector,
)
from spvkit.build._values import Operand, Value

__all__ = [
    "FunctionBuilder",
    "Kernel",
    "MismatchError",
    "Operand",
    "Reference",
    "Switch",
    "Type",
    "Value",
    "array",
    "bool_",
    "f16",
    "f32",
    "f64",
    "i8",
    "i16",
    "i32",
    "i64",
    "matrix",
    "struct",
    "u8",
    "u16",
    "u32",
    "u64",
    "vector",
]
