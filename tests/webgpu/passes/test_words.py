"""Memory that becomes an array of words: narrow numbers, several views, and float atomics."""

from random import Random

import numpy as np
import pytest

import spvkit
from spvkit.webgpu import Options
from support import cases, narrow_programs, oracles, webgpu
from support.binaries import pack
from support.webgpu_target import (
    assert_same_everywhere,
    assert_translation_leaves,
    direct_wgsl,
    on_vulkan,
)

EXPLICIT = "#extension GL_EXT_shader_explicit_arithmetic_types : require\n"
STORAGE_ONLY = """#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require
"""
START = "layout(local_size_x = 32) in;\n#define i gl_LocalInvocationID.x\n"


def kernel(source, extensions=EXPLICIT, env="vulkan1.1"):
    return oracles.glsl(extensions + START + source, env=env)


def noise(size, seed=0):
    return Random(seed).randbytes(size)


def host_of(module, **options):
    return spvkit.legalize(module.copy(), "webgpu", options=Options(**options)).host


@pytest.mark.parametrize("seed", range(16))
def test_a_generated_program_leaves_the_same_bytes(seed):
    program = narrow_programs.Program(seed)
    module, buffers, groups = program.module(), program.buffers(), narrow_programs.GROUPS
    expected = on_vulkan(module, buffers, groups)
    assert expected != buffers
    assert webgpu.execute(direct_wgsl(module), buffers, groups=groups) == expected


def test_blocks_that_start_in_mid_word_need_no_feature():
    module = kernel(
        """struct Block { float16_t scale; int8_t q[32]; };
        layout(binding = 0) readonly buffer A { Block blocks[]; };
        layout(binding = 1) writeonly buffer Y { float y[]; };
        void main() { y[i] = float(blocks[i % 4].scale) * float(int(blocks[i % 4].q[i])); }""",
        STORAGE_ONLY,
    )
    blocks = b"".join(np.float16(0.37 * at - 1).tobytes() + noise(32, at) for at in range(4))
    assert any(assert_same_everywhere(module, {0: blocks, 1: bytes(128)})[1])
    assert host_of(module).features == ()


def test_halves_in_a_buffer_stay_halves_unless_the_feature_is_missing():
    module = kernel(
        """layout(binding = 0) readonly buffer X { float16_t x[]; };
        layout(binding = 1) buffer Y { float16_t copy[32]; f16vec3 wide[32]; float y[]; };
        void main() { copy[i] = x[i + 1]; y[i] = float(x[33]); wide[i] = f16vec3(vec3(i, 1, -2)); }
        """,
        STORAGE_ONLY,
    )
    assert host_of(module).features == ("shader-f16",)
    assert (host_of(module, features=[]).features, host_of(module, features=[]).differences) == (
        (),
        (),
    )
    # The copy keeps even a signalling NaN.
    buffers = {0: bytes.fromhex("0000017c") + noise(62) + np.float16(-2.5).tobytes(), 1: noise(448)}
    assert webgpu.execute(direct_wgsl(module, features=[]), buffers) == on_vulkan(module, buffers)


def test_uniform_buffers_and_push_constants_keep_their_bytes():
    module = kernel(
        """#extension GL_EXT_scalar_block_layout : require
        layout(binding = 1, scalar) uniform U { int8_t bytes[21]; i16vec3 v; mat2 m; } u;
        layout(push_constant) uniform P { uint8_t a; int16_t b[9]; float c; } p;
        layout(binding = 0) buffer Y { ivec4 y[]; };
        void main() {
            y[i] = ivec4(u.bytes[i % 21] + p.a, u.v[i % 3], p.b[i % 9], floatBitsToInt(p.c));
            y[i].x ^= floatBitsToInt(u.m[i % 2].y);
        }"""
    )
    buffers, constants = {0: bytes(512), 1: noise(48)}, noise(24, 1)
    expected = oracles.execute_buffers(module, buffers, push_constants=constants)
    assert_translation_leaves(module, expected, buffers, constants + bytes(8))


@pytest.mark.parametrize(
    ("member", "is_atomic"),
    [("u8vec4", False), ("i16vec4", False), ("Whole", False), ("u8vec3", True), ("Padded", True)],
)
def test_only_a_store_of_part_of_a_word_is_atomic(member, is_atomic):
    module = kernel(
        f"""struct Whole {{ uint8_t a; int8_t b; int16_t c; float d; }};
        struct Padded {{ uint8_t a; float d; }};
        layout(binding = 0) buffer B {{ {member} data[]; }};
        void main() {{ data[i] = data[i + 32]; }}""",
        env="vulkan1.2",
    )
    assert ("atomic" in direct_wgsl(module)) == is_atomic
    assert_same_everywhere(module, {0: noise(512)})


@pytest.mark.parametrize(
    ("body", "partial_stores"),
    [
        ("put(0, 1); put(2, 2); put(1, 3); put(3, 4);", 0),
        ("put(0, 1); put(1, 2); put(0, 3); put(2, 4);", 1),
        ("put(0, 1); seen[i] = i; put(1, 2);", 0),
        ("put(0, 1); seen[i] = halves[4 * i]; put(1, 2);", 2),
        ("put(0, 1); halves[4 * i + seen[i]] = uint16_t(7); put(1, 2);", 3),
        ("put(0, 1); halves[4 * (i + seen[i])] = uint16_t(7); put(1, 2);", 3),
        ("put(0, 1); barrier(); put(1, 2);", 2),
        ("put(0, 1); if (i > 7) put(1, 2);", 2),
    ],
)
def test_stores_to_one_word_are_merged_unless_something_could_tell(body, partial_stores):
    module = kernel(
        f"""layout(binding = 0) buffer A {{ uint16_t halves[]; }};
        layout(binding = 1) buffer B {{ uint seen[]; }};
        #define put(at, value) halves[4 * i + at] = uint16_t(i * 1000 + value)
        void main() {{ {body} }}"""
    )
    # glslang loads the invocation's id again for each use, which hides how the offsets relate.
    optimized = spvkit.load(oracles.output("spirv-opt", "-O", "-", "-o", "-", data=bytes(module)))
    assert direct_wgsl(optimized).count("atomicOr") == partial_stores
    assert_same_everywhere(optimized, {0: noise(256), 1: bytes(128)})


def test_loads_of_one_word_are_merged_until_it_may_have_changed():
    module = kernel("""layout(binding = 0) readonly buffer X { uint8_t x[]; };
        layout(binding = 1) buffer Y { uint16_t y[]; };
        void main() {
            uint at = 4 * i;
            y[2 * i] += uint16_t(x[at] + x[at + 1] * x[at + 3]) + y[2 * i + 1] + x[at + 4];
            y[2 * i + 1] = y[2 * i];
        }""")
    module = spvkit.load(oracles.output("spirv-opt", "-O", "-", "-o", "-", data=bytes(module)))
    text = direct_wgsl(module)
    assert (text.count(".words["), text.count("atomicLoad")) == (2 + 2 + 4, 2)
    assert_same_everywhere(module, {0: noise(132), 1: noise(128, 1)})


def test_the_length_of_a_runtime_array_is_in_its_own_elements():
    module = kernel("""struct Three { uint8_t a[3]; };
        layout(binding = 0) readonly buffer A { uint16_t head; Three threes[]; };
        layout(binding = 0) readonly buffer B { uint first; uvec2 pairs[]; };
        layout(binding = 1) buffer Y { int y[]; };
        void main() { y[0] = threes.length(); y[1] = pairs.length(); }""")
    assert assert_same_everywhere(module, {0: bytes(40), 1: bytes(8)})[1] == pack([12, 4])
    assert [one.code for one in host_of(module).differences] == ["array-length"]


@pytest.mark.parametrize("opcode", ["OpCopyObject", "OpAccessChain"])
def test_a_length_is_in_elements_through_a_copy_of_the_pointer(opcode):
    module = cases.compute(
        f"""%copy = {opcode} %bytes_pointer %bytes
        %length = OpArrayLength %uint %copy 0
        OpStore %in %length""",
        preamble='OpCapability StorageBuffer8BitAccess\nOpExtension "SPV_KHR_8bit_storage"',
        annotations="""OpDecorate %bytes DescriptorSet 0
        OpDecorate %bytes Binding 1
        OpDecorate %array ArrayStride 1
        OpDecorate %Bytes Block
        OpMemberDecorate %Bytes 0 Offset 0""",
        declarations="""%byte = OpTypeInt 8 0
        %array = OpTypeRuntimeArray %byte
        %Bytes = OpTypeStruct %array
        %bytes_pointer = OpTypePointer StorageBuffer %Bytes
        %bytes = OpVariable %bytes_pointer StorageBuffer""",
    )
    assert assert_same_everywhere(module, {0: bytes(8), 1: bytes(40)})[0] == pack([40, 0])


def test_a_narrow_workgroup_array_takes_no_more_memory_than_on_vulkan():
    module = kernel("""shared uint8_t table[16000]; shared int16_t lone;
        layout(binding = 0) buffer Y { int y[]; };
        void main() {
            table[i * 499] = uint8_t(y[i]);
            if (i == 0) lone = -5s;
            barrier();
            y[i] = table[(31 - i) * 499] * lone;
        }""")
    assert host_of(module).limits == {}
    assert_same_everywhere(module, {0: noise(128)})


def test_blocks_in_workgroup_memory_alias():
    module = kernel(
        """#extension GL_EXT_shared_memory_block : require
        shared Bytes { uint8_t bytes[128]; }; shared Words { uint words[32]; };
        layout(binding = 0) buffer Y { uint y[]; };
        void main() {
            for (uint k = 0; k < 4; k++) bytes[i + 32 * k] = uint8_t(i * 3 + k);
            barrier();
            y[i] = words[i];
        }""",
        env="vulkan1.2",
    )
    expected = bytes(at % 32 * 3 + at // 32 for at in range(128))
    assert webgpu.execute(direct_wgsl(module), {0: bytes(128)})[0] == expected


VIEWS = """layout(binding = 0) {0} buffer S {{ float one[]; }} s;
    layout(binding = 0) {1} buffer V {{ layout(row_major) mat2x3 matrices[2]; vec4 four[]; }} v;
    layout(binding = 1) buffer Y {{ vec4 y[]; }};
    void main() {{ y[i] = v.four[i] + v.matrices[i % 2][1].xyzx + s.one[i]; barrier(); {2} }}"""


@pytest.mark.parametrize(
    ("arguments", "type"),
    [
        (("readonly", "readonly", ""), "read-only-storage"),
        (("", "readonly", "s.one[200 + i] = 1;"), "storage"),
        (("readonly", "", "v.four[40 + i].yw = vec2(i);"), "storage"),
    ],
)
def test_the_views_of_a_binding_become_one(arguments, type):
    module = kernel(VIEWS.format(*arguments))
    host = host_of(module)
    assert [(one.new, one.layout["type"]) for one in host.resources][:-1] == [((0, 0), type)]
    assert host.differences == ()
    assert_same_everywhere(module, {0: np.arange(400, dtype="f4").tobytes(), 1: bytes(512)})


def test_a_view_that_the_user_places_keeps_its_own_binding():
    module = kernel(VIEWS.format("readonly", "readonly", ""))
    for key in "0.0#2", "s":
        places = [one.new for one in host_of(module, bindings={key: (0, 7)}).resources]
        assert places == [(0, 0), (0, 1), (0, 7)]


def test_the_elements_of_an_array_of_buffers_stay_apart():
    module = kernel("""layout(binding = 0) buffer A { uint8_t bytes[]; } a[2];
        layout(binding = 0) buffer B { uint words[]; } b[2];
        void main() { a[0].bytes[i] = uint8_t(b[1].words[i]); b[0].words[8 + i] = a[1].bytes[i]; }
        """)
    places = {one.element: one.new for one in host_of(module).resources}
    source = noise(128)
    found = webgpu.execute(direct_wgsl(module), {places[0]: bytes(160), places[1]: source})
    assert found[places[0]] == source[::4] + pack(source[:32])


def test_integer_atomics_of_both_signs_share_words_with_bytes():
    module = kernel("""layout(binding = 0) buffer B { int least; uint most, sum; uint8_t a[]; };
        void main() {
            atomicMin(least, 7 - int(i)); atomicMax(most, 7 - i); atomicAdd(sum, i);
            a[i] = uint8_t(i);
        }""")
    found = webgpu.execute(direct_wgsl(module), {0: bytes(44)})[0]
    assert found == pack([2**32 - 24, 2**32 - 1, 496]) + bytes(range(32))


def test_a_load_after_a_float_atomic_sees_it():
    source = """#version 460
        #extension GL_EXT_shader_atomic_float : require
        layout(binding = 0) buffer B { float total, before, after; };
        void main() { float a = total; atomicAdd(total, 1.5); after = total; before = a; }"""
    found = webgpu.execute(direct_wgsl(oracles.glslc(source, "-O")), {0: bytes(12)})
    assert list(np.frombuffer(found[0], "f4")) == [1.5, 0, 1.5]


def test_float_atomics_lose_no_update():
    module = kernel(
        """#extension GL_EXT_shader_atomic_float : require
        #extension GL_EXT_shader_atomic_float2 : require
        layout(binding = 0) buffer B { float total, least, most, swapped; float before[]; };
        shared float partial;
        void main() {
            if (i == 0) partial = 0;
            barrier();
            atomicAdd(partial, 0.25);
            barrier();
            before[gl_GlobalInvocationID.x] = atomicAdd(total, partial);
            atomicMin(least, 3.0 - i);
            atomicMax(most, i - 40.0);
            atomicExchange(swapped, 2.5);
        }"""
    )
    start = np.array([1, 0, np.nan, 0, *[0] * 128], "f4").tobytes()
    # The order of the additions differs from one run to the next.
    for run in webgpu.WGPU, webgpu.chromium.BROWSER:
        said, found = run.ask(
            "execute", direct_wgsl(module), {0: start}, groups=4, constants=None, entry_point=None
        )
        values = np.frombuffer(found[0], "f4")
        assert not said
        assert list(values[:4]) == [1025, -28, -9, 2.5]
        assert sorted(values[4:]) == list(range(1, 1025, 8))
