"""64-bit integers, against Python's and against the original on Vulkan."""

from random import Random

import pytest

import spvkit
from spvkit.webgpu.passes import SplitWideIntegers
from support import chromium, oracles, webgpu
from support.oracles import glsl
from support.webgpu_target import (
    assert_same_everywhere,
    assert_translation_leaves,
    direct_wgsl,
    forms,
    legalized,
    on_vulkan,
)
from support.wide_programs import (
    ARITHMETIC,
    BITS,
    CELLS,
    CONVERSIONS,
    DIVISIONS,
    HALVES,
    ROWS,
    TYPES,
    VECTORS,
    Program,
    any_integer,
    nearest,
    on_signed,
    pack,
)


def assert_follows_the_model(program):
    module, rows = program.module, program.rows
    for form, code in {"SPIR-V": legalized(module), "WGSL": direct_wgsl(module)}.items():
        wrong = program.wrong(lambda buffers, code=code: webgpu.execute(code, buffers, groups=rows))
        assert not wrong, form


GROUPS = {
    "arithmetic": ARITHMETIC,
    "divisions": DIVISIONS,
    "bits": BITS,
    "conversions": CONVERSIONS,
    "halves": HALVES,
    "vectors": VECTORS,
}
# Vulkan has these on 64 bits only with an extension that lavapipe lacks, or not at all.
BEYOND_VULKAN = ("OpBitField", "OpBitReverse", "OpBitCount", "Find")


@pytest.mark.parametrize("group", GROUPS)
def test_operations_on_loaded_values(group):
    assert_follows_the_model(Program(GROUPS[group], is_constant=False))


def test_operations_on_constants():
    groups = (ARITHMETIC, DIVISIONS, BITS, CONVERSIONS, VECTORS)
    operations = {line: model for group in groups for line, model in group.items()}
    assert_follows_the_model(Program(operations, is_constant=True))


def test_the_model_is_what_vulkan_computes():
    operations = {
        line: model
        for group in GROUPS.values()
        for line, model in group.items()
        if not line.split()[1].startswith(BEYOND_VULKAN)
    }
    program = Program(operations, is_constant=False)
    oracles.assert_valid(program.module, "vulkan1.3")
    assert not program.wrong(lambda buffers: on_vulkan(program.module, buffers, ROWS))


FLOW = f"""{CELLS}
    struct Span {{ int64_t start; u64vec3 sizes; }};
    Span spans[2] = Span[](Span(-1l << 40, u64vec3(1, 2, 3ul << 33)), Span(7l, u64vec3(9)));
    int64_t twice(int64_t a) {{ return 2 * a; }}
    uint64_t twice(uint64_t a) {{ return a + a; }}
    void turn(inout u64vec3 v, out uint64_t first) {{ first = v.x; v = v.yzx; }}
    void main() {{
        u64vec3 v = spans[uint(cells[0])].sizes;
        uint64_t total = 0, first;
        for (uint64_t at = 1; at < 9; at++) {{
            turn(v, first);
            v[uint(at % 3)] += twice(cells[uint(at)]) + twice(spans[uint(at & 1)].start);
            total = at > 4 ? total * first : total ^ v.y;
        }}
        cells[0] = total; cells[1] = v.x; cells[2] = v.y; cells[3] = v.z;
    }}"""


@pytest.mark.parametrize("has_phis", [False, True])
def test_variables_calls_and_loops(has_phis):
    module = glsl(FLOW)
    for function in module.functions if has_phis else ():
        function.promote_variables()
    cells = pack([0, *(any_integer(Random(seed)) | 1 for seed in range(8))])
    assert assert_same_everywhere(module, {0: cells})[0] != cells


def test_switches_indices_lengths_and_undefined_values():
    module = spvkit.assemble(
        """
        OpCapability Shader
        OpCapability Int64
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" %id %cells
        OpExecutionMode %main LocalSize 8 1 1
        OpDecorate %id BuiltIn LocalInvocationIndex
        OpDecorate %array ArrayStride 8
        OpDecorate %Cells Block
        OpMemberDecorate %Cells 0 Offset 0
        OpDecorate %cells DescriptorSet 0
        OpDecorate %cells Binding 0
        %void = OpTypeVoid
        %signature = OpTypeFunction %void
        %uint = OpTypeInt 32 0
        %long = OpTypeInt 64 1
        %long2 = OpTypeVector %long 2
        %first = OpConstant %uint 0
        %zero = OpConstantNull %long
        %one = OpConstant %long 1
        %two = OpConstant %long 2
        %large = OpConstant %long -5000000000
        %both = OpConstantComposite %long2 %two %large
        %none = OpConstantNull %long2
        %unknown = OpUndef %long2
        %Table = OpTypeArray %long2 %two
        %contents = OpConstantComposite %Table %none %both
        %array = OpTypeRuntimeArray %long
        %Cells = OpTypeStruct %array
        %to_cells = OpTypePointer StorageBuffer %Cells
        %to_cell = OpTypePointer StorageBuffer %long
        %to_table = OpTypePointer Function %Table
        %to_long = OpTypePointer Function %long
        %to_id = OpTypePointer Input %uint
        %cells = OpVariable %to_cells StorageBuffer
        %id = OpVariable %to_id Input
        %main = OpFunction %void None %signature
        %entry = OpLabel
        %table = OpVariable %to_table Function %contents
        %narrow = OpLoad %uint %id
        %index = OpSConvert %long %narrow
        %cell = OpAccessChain %to_cell %cells %first %index
        %selector = OpLoad %long %cell
        OpSelectionMerge %end None
        OpSwitch %selector %end 1 %look 4294967297 %mix -1 %look 0 %look
        %look = OpLabel
        %odd = OpBitwiseAnd %long %selector %one
        %place = OpAccessChain %to_long %table %one %odd
        %found = OpLoad %long %place
        OpBranch %end
        %mix = OpLabel
        %partly = OpCompositeInsert %long2 %one %unknown 0
        %mixed = OpVectorShuffle %long2 %partly %none 0xFFFFFFFF 0
        %second = OpCompositeExtract %long %mixed 1
        OpBranch %end
        %end = OpLabel
        %result = OpPhi %long %zero %entry %found %look %second %mix
        OpStore %cell %result
        OpReturn
        OpFunctionEnd""",
        env="vulkan1.3",
    )
    cells = pack([1, 2**32 + 1, -1, 0, 2**32, 2**32 - 1, 2, 2**33 + 1])
    expected = pack([-5_000_000_000, 1, -5_000_000_000, 2, 0, 0, 0, 0])
    assert assert_same_everywhere(module, {0: cells}) == {0: expected}


def test_every_kind_of_memory():
    members = "uint small; int64_t one; u64vec3 three; i64vec2 twos[2]; u64vec4 four;"
    module = glsl(f"""{TYPES} layout(local_size_x = 4) in;
        struct Record {{ {members} }};
        layout(binding = 0) buffer Storage {{ Record records[]; }};
        layout(binding = 1) uniform Uniform {{ Record given; }};
        layout(push_constant) uniform Push {{ uint skip; uint64_t factor; i64vec2 terms; }};
        shared Record passed[4];
        void main() {{
            uint at = gl_LocalInvocationIndex;
            passed[at] = records[at];
            passed[at].three[at % 3] *= factor;
            passed[at].twos[at & 1] += terms - given.twos[at >> 1];
            barrier();
            records[at] = passed[3 - at];
            records[at].four[at] ^= given.four[3 - at] + given.three.z + given.one;
        }}""")
    random = Random(2)
    buffers, push = {0: random.randbytes(512), 1: random.randbytes(128)}, random.randbytes(32)
    expected = oracles.execute_buffers(module, buffers, push_constants=push)
    assert expected != buffers
    assert_translation_leaves(module, expected, buffers, push)


SUBGROUPS = "".join(
    f"#extension GL_{name} : require\n"
    for name in (
        "EXT_shader_subgroup_extended_types_int64",
        *(f"KHR_shader_subgroup_{one}" for one in ("arithmetic", "ballot", "clustered", "quad")),
        *(f"KHR_shader_subgroup_{one}" for one in ("shuffle", "shuffle_relative", "vote")),
    )
)
COLLECTIVES = [
    *(f"{name}(v)" for name in ("BroadcastFirst", "QuadSwapDiagonal", "And", "InclusiveOr", "Xor")),
    *(f"{name}(v)" for name in ("Add", "InclusiveAdd", "ExclusiveAdd", "Min", "Max")),
    *("Min(i64vec2(v))", "Max(i64vec2(v))", "ClusteredMax(v, 2)", "ClusteredAdd(v, 4)"),
    *("Mul(v | 1)", "ExclusiveMul(v.x | 1)", "ClusteredMul(v.y, 2)", "InclusiveMin(v)"),
    *("ExclusiveMin(v.x)", "ExclusiveMax(v.y)", "ExclusiveMin(i64vec2(v))"),
    "ExclusiveMax(int64_t(v.x))",
    *("Broadcast(v, 1)", "ShuffleXor(v, 1)", "Shuffle(v.x, at & 2)", "QuadBroadcast(v, 3)"),
    *("AllEqual(v)", "AllEqual(v >> 63)", "AllEqual(v.y >> 32)", "AllEqual(v.x << 32)"),
]


def test_subgroup_operations():
    """Chromium only compiles it, since its subgroups have another size than lavapipe's."""
    body = "".join(
        f"results[{16 * row} + at] = u64vec2(subgroup{call});"
        for row, call in enumerate(COLLECTIVES)
    )
    module = glsl(f"""{SUBGROUPS}{CELLS} layout(local_size_x = 16) in;
        layout(binding = 1) buffer Results {{ u64vec2 results[]; }};
        void main() {{
            uint at = gl_LocalInvocationIndex;
            u64vec2 v = u64vec2(cells[at], cells[at + 16]);
            {body}
        }}""")
    random = Random(3)
    cells = [random.choice([0, 1, -1, 2**31]) << 32 | random.getrandbits(32) for _ in range(32)]
    buffers = {0: pack([*cells[:24], *(cell % 2**32 for cell in cells[24:])])}
    buffers[1] = bytes(256 * len(COLLECTIVES))
    expected = on_vulkan(module, buffers)
    assert not chromium.complaint(direct_wgsl(module))
    assert on_vulkan(legalized(module), buffers) == expected
    assert webgpu.execute(direct_wgsl(module, runtime="wgpu"), buffers) == expected


def test_scalar_attributes_and_varyings():
    vertex = glsl(
        f"""{TYPES} layout(location = 0) in int64_t given;
        layout(location = 0) flat out int64_t passed;
        void main() {{
            gl_Position = vec4(gl_VertexIndex / 2 * 4 - 1, gl_VertexIndex % 2 * 4 - 1, 0, 1);
            passed = given * 3;
        }}""",
        "vert",
    )
    fragment = glsl(
        f"""{TYPES} layout(location = 0) flat in int64_t passed;
        layout(location = 0) out vec4 color;
        void main() {{ color = vec4(passed >> 32, passed & 255, 0, 1); }}""",
        "frag",
    )
    attributes = {0: ("uint32x2", pack([(-5 << 32) + 7] * 3))}
    for pair in zip(forms(legalized(vertex)), forms(legalized(fragment)), strict=True):
        assert webgpu.render(*pair, attributes=attributes)[0][0][0] == (-15, 21, 0, 1)


@pytest.mark.parametrize(
    ("message", "stage", "source"),
    [
        (
            "stage variables with several 64-bit integers",
            "vert",
            f"""{TYPES} layout(location = 0) in i64vec2 v;
            void main() {{ gl_Position.xy = vec2(v); }}""",
        ),
        (
            "images of 64-bit integers",
            "comp",
            f"""#extension GL_EXT_shader_image_int64 : require
            {CELLS} layout(binding = 1, r64ui) uniform u64image2D image;
            void main() {{ cells[0] = imageLoad(image, ivec2(0)).x; }}""",
        ),
        (
            "no overrides of 64 bits",
            "comp",
            f"""{CELLS} layout(constant_id = 0) const uint64_t n = 1;
            void main() {{ cells[0] = n; }}""",
        ),
    ],
    ids=["attribute", "image", "override"],
)
def test_refusals(message, stage, source):
    with pytest.raises(spvkit.RefusalError, match=message):
        spvkit.run(glsl(source, stage), "store-as-words", SplitWideIntegers())


def test_an_operation_is_written_once():
    body = "cells[0] = cells[1] / cells[2] / cells[3] % cells[4];"
    text = direct_wgsl(glsl(f"{CELLS} void main() {{ {body} }}"))
    assert text.count("fn u64_divide(") == 1
    assert text.count("u64_divide(") == 4


def test_halves_without_the_feature():
    operations = {
        "f16N OpConvertSToF i64N:finite": on_signed(lambda a: nearest(a, 11)),
        "i64N OpConvertFToS f16N:half": int,
    }
    program = Program(operations, is_constant=False)
    text = direct_wgsl(program.module, features=[])
    assert not program.wrong(lambda buffers: webgpu.execute(text, buffers, groups=ROWS))
