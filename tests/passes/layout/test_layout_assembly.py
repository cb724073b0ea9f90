"""The layout passes on generated assembly, judged by a model of the bytes."""

import struct

import pytest

import spvkit
from support import layouts, oracles, webgpu
from support.layout_assembly import AssemblyProgram
from support.layouts import PASSES
from support.promises import refusal

ORDERS = (PASSES, (*PASSES[:2], f"{PASSES[2]}:wgsl=true"), PASSES[::-1])
MIXED_WIDTHS = (17, 25, 33, 47, 55, 59, 65, 73, 88)

_PREAMBLE = """#version 450
    #extension GL_EXT_scalar_block_layout : require
    #extension GL_EXT_buffer_reference : require
    #extension GL_EXT_shader_explicit_arithmetic_types : require
    layout(local_size_x = 1) in;
"""


def rewritten(program, passes):
    module = spvkit.assemble(program.text, env=program.env)
    layouts.rewrite(module, *passes, env=program.env, flags=program.flags, run=None)
    assert layouts.differences(program.run(module), program.expected) == []
    return module


@pytest.mark.parametrize("seed", [*range(9), *MIXED_WIDTHS])
def test_buffers_hold_what_the_model_says(seed):
    passes = ORDERS[seed % 3] if seed < MIXED_WIDTHS[0] else PASSES
    module = rewritten(AssemblyProgram(seed), passes)
    assert passes != PASSES or not layouts.faults(module)


def test_an_old_array_that_serves_as_padding_keeps_its_stride():
    rewritten(AssemblyProgram(1118), PASSES[::-1])


@pytest.mark.parametrize("seed", range(200, 206))
def test_memory_behind_physical_pointers_holds_what_the_model_says(seed):
    assert not layouts.faults(rewritten(AssemblyProgram(seed, is_physical=True), PASSES))


@pytest.mark.parametrize("seed", [403, 407, 434, 464])
def test_variable_pointers_to_matrices(seed):
    program = AssemblyProgram(seed, is_loose=True)
    module = spvkit.assemble(program.text, env=program.env)
    spvkit.run(module, *PASSES, "direct-variable-access:only-illegal=true")
    assert not oracles.complaint(module, program.env, program.flags)
    assert layouts.differences(program.run(module), program.expected) == []


def test_a_physical_pointer_to_an_under_aligned_vector_cannot_be_chosen():
    module = spvkit.assemble(
        """
        OpCapability Shader
        OpCapability PhysicalStorageBufferAddresses
        OpMemoryModel PhysicalStorageBuffer64 GLSL450
        OpMemberDecorate %Data 0 Offset 4
        OpMemberDecorate %Data 1 Offset 16
        %bool = OpTypeBool
        %uint = OpTypeInt 32 0
        %pair = OpTypeVector %uint 2
        %Data = OpTypeStruct %pair %pair
        %to_Data = OpTypePointer PhysicalStorageBuffer %Data
        %to_pair = OpTypePointer PhysicalStorageBuffer %pair
        %zero = OpConstant %uint 0
        %one = OpConstant %uint 1
        %signature = OpTypeFunction %pair %pair %bool
        %pick = OpFunction %pair None %signature
        %address = OpFunctionParameter %pair
        %which = OpFunctionParameter %bool
        %entry = OpLabel
        %data = OpBitcast %to_Data %address
        %first = OpAccessChain %to_pair %data %zero
        %second = OpAccessChain %to_pair %data %one
        %either = OpSelect %to_pair %which %first %second
        %value = OpLoad %pair %either Aligned 4
        OpReturnValue %value
        OpFunctionEnd""",
        env="vulkan1.2",
    )
    diagnostic = refusal(module, *PASSES)
    assert diagnostic.code == "pointer-layout"
    assert "OpSelect" in diagnostic.instruction


def compiled(source):
    return oracles.glslc(_PREAMBLE + source, env="vulkan1.2")


@pytest.mark.parametrize(("wide", "narrow"), [("double", "float"), ("float", "float16_t")])
def test_a_member_in_the_trailing_padding_of_mixed_widths(wide, narrow):
    module = compiled(f"""
        struct Inner {{ {wide} x; {narrow} y; }};
        struct Outer {{ {wide} first; Inner inner; }};
        layout(scalar, binding = 0) buffer A {{ Outer outer; {narrow} after; Outer other; }} a;
        void main() {{ a.other = a.outer; a.outer.inner.y = a.after; a.outer = a.other;
            a.after = a.outer.inner.y; a.outer.inner.x = a.other.first; }}""")
    assert module.unnatural_layouts() == {"offset"}
    layouts.rewrite(module, f"{PASSES[2]}:wgsl=true", env="vulkan1.2", flags=layouts.SCALAR)
    assert not module.unnatural_layouts()
    [block] = module.decorated("Block")
    names = "outer_first", "outer_inner_x", "outer_inner_y", "after", "other"
    assert block.as_type().member_names == names


def test_a_packed_uniform_block_with_halves_reaches_wgpu():
    module = compiled("""
        layout(scalar, binding = 2) uniform U { float16_t h[5]; float f[3]; } u;
        layout(binding = 0) buffer A { float found[3]; } a;
        layout(binding = 3) buffer I { uint at[]; };
        void main() { a.found = float[](u.h[at[3]], -u.h[at[4]] * 2.0hf, u.f[at[2]]); }""")
    expected = layouts.execute(module)
    spvkit.legalize(module, "webgpu")
    assert webgpu.execute(spvkit.to_wgsl(module), layouts.BUFFERS)[0] == expected[0]


def test_a_descriptor_array():
    source = """
        layout(std140, row_major, binding = 0) buffer A { mat2x3 m[9]; float f[20]; } a[2];
        layout(binding = 3) buffer I { uint at[]; };
        void main() {
            a[at[1]].m = a[0].m; a[at[0]].f = a[1].f; a[at[0]].m[at[2]][at[1]] = a[1].m[3][0];
        }"""

    def run(module):
        module = module.copy()
        spvkit.run(module, "split-descriptor-arrays")
        bindings = sorted(one.decorations["Binding"][0] for one in module.decorated("Binding"))
        buffers = {binding: layouts.filled(binding, 1024) for binding in bindings}
        return layouts.execute(module, buffers | {3: struct.pack("<4I", *range(4))})

    layouts.rewrite(compiled(source), env="vulkan1.2", run=run)


@pytest.mark.parametrize(
    ("block", "kinds"),
    [
        ("layout(std430) buffer A { vec3 v; float f; mat3 m[2]; vec2 r[]; }", set()),
        ("layout(std140) uniform A { vec3 v; float f; mat4 m[2]; }", set()),
        ("layout(std430, row_major) buffer A { mat4 m; }", {"row-major"}),
        ("layout(std140) buffer A { float f[2]; }", {"array-stride"}),
        ("layout(std140) buffer A { mat2 m; }", {"matrix-stride"}),
        ("layout(scalar) buffer A { float f; vec2 v; }", {"offset"}),
        ("layout(std430) buffer A { float f; layout(offset = 8) float g; }", {"gap"}),
        ("layout(std430) uniform A { float f[2]; }", {"uniform"}),
    ],
)
def test_the_survey_of_a_module(block, kinds):
    module = compiled(f"layout(binding = 0) {block} a; void main() {{}}")
    assert module.unnatural_layouts() == kinds
