"""Layout by rule, against the decorations that glslang writes."""

import pytest

import spvkit
from support import cases
from support.oracles import glsl


def places(layout):
    own = (layout.offset, layout.stride, layout.matrix_stride, layout.extent)
    return own, [places(part) for part in layout.parts]


@pytest.mark.parametrize("rule", ["std140", "std430", "scalar"])
def test_rules_agree_with_glslang(rule):
    module = glsl(f"""#extension GL_EXT_scalar_block_layout : require
        struct Small {{ vec2 a; float b; }};
        struct Inner {{ float a; vec3 b; Small c[2]; float d; }};
        layout(binding = 0, {rule}) buffer B {{
            float a; vec3 b; float c; mat2 d; mat3x2 e[2]; float f[3]; Inner g; vec2 h; dvec3 i;
            Small j; float k; vec3 rest[];
        }};
        void main() {{ a = 1; }}""")
    [block] = [type for type in module.types if type.name == "B"]
    assert places(block.layout_by(rule)) == places(block.layout)


def test_an_extent_leaves_out_the_last_padding():
    module = cases.compute()
    array = module.array_type(module.vector_type(module.float_type(), 3), 2).layout_by("std430")
    assert (array.size, array.extent, array.alignment, array.array_stride) == (32, 28, 16, 32)


def test_deep_shared_types_overflow_nothing():
    module = cases.compute()
    type = module.int_type()
    for _ in range(2000):
        type = module.add_struct_type(type, type)
    assert type.layout_by("std430").size is None


def test_an_unknown_rule_is_refused():
    with pytest.raises(spvkit.UsageError, match="std140"):
        cases.compute().int_type().layout_by("packed")
