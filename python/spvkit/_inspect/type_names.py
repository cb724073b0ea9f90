"""Brief spellings of types."""

from __future__ import annotations

from spvkit.errors import CheckError
from spvkit.ir import Type
from spvkit.rewrite import ARRAYS, arrays_in, innermost

_LONGEST_TYPE_NAME = 200


def type_name(type: Type) -> str:
    """Spell a type briefly: `u32`, `f32x3`, `f32x4x3` (columns, then rows), `Light[8]`."""
    arrays, type = arrays_in(type), innermost(type)
    if type.kind in ARRAYS:
        raise CheckError(type.diagnostic("undefined-id", "this type contains itself"))
    lengths = [f"[{one.length or ('?' if one.kind == 'Array' else '')}]" for one in arrays]
    sizes = ""
    for kind in "Matrix", "Vector":
        if type.kind == kind:
            sizes, type = f"{sizes}x{type.length}", type.part(0)
    return f"{_plain_name(type)}{sizes}{''.join(lengths)}"[:_LONGEST_TYPE_NAME]


def _plain_name(type: Type) -> str:
    if type.kind in ("Int", "Float"):
        return f"{'f' if type.kind == 'Float' else 'ui'[bool(type.signed)]}{type.width}"
    if type.kind == "SampledImage":
        type = type.element or type
    if type.kind == "Image":
        _, dimension, depth, is_array, is_multisampled, _, form, *_ = type.instruction.operands
        traits = {"depth": depth == 1, "array": is_array, "multisampled": is_multisampled}
        words = [dimension, *filter(traits.get, traits), *[form] * (form != "Unknown")]
        return " ".join(map(str, words))
    return (type.kind == "Struct" and type.name) or type.kind.lower()
