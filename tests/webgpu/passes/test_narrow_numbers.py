"""8- and 16-bit integers, and halves without shader-f16, as values."""

from itertools import product

import numpy as np
import pytest

import spvkit
from spvkit.webgpu import Options
from support import oracles, webgpu
from support.binaries import pack, unpack
from support.operations import Batch
from support.webgpu_target import direct_wgsl, everywhere, legalized, on_vulkan

PREAMBLE = """OpCapability Int8
OpCapability Int16
OpCapability DotProduct
OpCapability DotProductInputAll
OpCapability DotProductInput4x8Bit
OpCapability DotProductInput4x8BitPacked"""
EXPLICIT = "#extension GL_EXT_shader_explicit_arithmetic_types : require\n"
ORDERS = ["LessThan", "LessThanEqual", "GreaterThan", "GreaterThanEqual"]
PACKED = "=PackedVectorFormat4x8Bit"
# `S` and `T` stand for either sign, `U` and `I` for unsigned and signed, and `N` for a count.
OPERATIONS = {
    "SN TN:narrow": "OpSNegate OpNot OpBitcast SAbs SSign",
    "SN TN:narrow SN:narrow": "OpIAdd OpISub OpIMul OpBitwiseAnd OpBitwiseOr OpBitwiseXor "
    "SMin SMax UMin UMax",
    "SN TN:narrow SN:factor": "OpSDiv OpSRem OpSMod",
    "UN UN:narrow UN:factor": "OpUDiv OpUMod",
    "S T:narrow S:short": "OpShiftLeftLogical OpShiftRightLogical OpShiftRightArithmetic",
    "u u:any S:short": "OpShiftLeftLogical",
    "b S:narrow T:narrow": " ".join(
        ["OpIEqual OpINotEqual", *(f"Op{sign}{order}" for sign in "SU" for order in ORDERS)]
    ),
    "U,U U:narrow U:narrow": "OpIAddCarry OpISubBorrow OpUMulExtended",
    "I,I I:narrow I:narrow": "OpSMulExtended",
    "uN SN:narrow": "OpUConvert OpSConvert",
    "SN iN:any": "OpSConvert",
    "fN SN:narrow": "OpConvertSToF OpConvertUToF",
    "S f:real": "OpConvertFToS",
    "U f:positive": "OpConvertFToU",
    "i S4:narrow S4:narrow": "OpSDot",
    "u U3:narrow U3:narrow": "OpUDot",
    "i S4:narrow U4:narrow": "OpSUDot",
    "I I2:short I2:small I:narrow": "OpSDotAccSat",
    "U U2:short U2:short U:narrow": "OpUDotAccSat",
    "S S3:narrow T:index": "OpVectorExtractDynamic",
    "S2 b2:truth S2:narrow S2:narrow": "OpSelect",
}
BETWEEN_WIDTHS = [
    *(f"{to} OpSConvert {of}:narrow" for a, b in product("yc", "ws") for to, of in (a + b, b + a)),
    *("w OpUConvert c:narrow", "y3 OpUConvert s3:narrow"),
    *("c4 OpBitcast u:any", "y4 OpBitcast f:finite", "i OpBitcast c4:narrow"),
    *("s2 OpBitcast i:any", "w4 OpBitcast u2:any", "i2 OpBitcast s4:narrow"),
    *("c2 OpBitcast w:narrow", "s OpBitcast c2:narrow", "y4 OpBitcast s2:narrow"),
    *("s OpBitcast h:real", "w3 OpBitcast h3:real", "h2 OpBitcast s2:short", "c2 OpBitcast h:real"),
    *(f"s OpSDot u:any u:any {PACKED}", f"i OpSDotAccSat i:any i:any i:any {PACKED}"),
    *(f"u OpUDot u:any u:any {PACKED}", f"u OpUDotAccSat u:any u:any u:any {PACKED}"),
]


def spelled(unsigned, signed):
    found = {}
    for pattern, names in OPERATIONS.items():
        for name, count, first, second in product(
            names.split(), ("", "3"), *[unsigned + signed] * 2
        ):
            if count and first == second:
                continue
            letters = {"N": count, "S": first, "T": second, "U": unsigned, "I": signed}
            result, *operands = pattern.translate(str.maketrans(letters)).split()
            found[" ".join([result, name, *operands])] = None
    return list(found)


GROUPS = {"8": spelled("y", "c"), "16": spelled("w", "s"), "between": BETWEEN_WIDTHS}


@pytest.mark.parametrize("constant", [False, True], ids=["loaded", "constant"])
@pytest.mark.parametrize("group", GROUPS)
def test_operations_give_what_they_give_on_vulkan(group, constant):
    batch = Batch(GROUPS[group], constant, preamble=PREAMBLE)
    module = spvkit.assemble(batch.assembly(), env="vulkan1.3")
    oracles.assert_valid(module, "vulkan1.3")
    expected = on_vulkan(module, batch.buffers(), batch.rows)[1]
    text = direct_wgsl(module, features=[])
    results = {"direct": webgpu.execute(text, batch.buffers(), groups=batch.rows)}
    if group == "between":
        results |= everywhere(legalized(module), batch.buffers(), batch.rows)
    differences = {where: batch.differences(expected, found[1]) for where, found in results.items()}
    assert not any(differences.values()), differences


def test_narrow_values_pass_through_calls_switches_and_aggregates():
    module = oracles.glsl(f"""{EXPLICIT}
        layout(binding = 0) buffer B {{ uint words[]; }};
        layout(constant_id = 0) const int8_t BIAS = int8_t(-3);
        struct Pair {{ int8_t a; u16vec2 b; }};
        const int16_t TABLE[3] = {{ -300s, 7s, 32767s }};
        Pair own = Pair(int8_t(-1), u16vec2(65535));
        Pair grow(inout uint8_t n) {{ n += uint8_t(200); own.a *= int8_t(n); own.b++; return own; }}
        void main() {{
            uint8_t n = uint8_t(words[0]);
            for (int8_t i = int8_t(126); i != int8_t(-126); i++) {{
                Pair found = grow(n);
                words[1] = words[1] * 31 + found.a + found.b.y + (TABLE[n % 3] + int16_t(n));
                switch (int(i)) {{ case -128: words[2] += BIAS; break; default: words[2] *= 3; }}
            }}
        }}""")
    buffers = {0: pack([0x1F7, 1, 1])}
    expected = on_vulkan(module, buffers)
    assert all(found == expected for found in everywhere(legalized(module), buffers).values())


def test_wgsl_has_the_packed_dot_products_as_functions():
    batch = Batch([f"i OpSDot i:any i:any {PACKED}"], preamble=PREAMBLE)
    assert "dot4I8Packed" in direct_wgsl(spvkit.assemble(batch.assembly(), env="vulkan1.3"))


HALF_OPERATIONS = {
    "a + b": lambda a, b: a + b,
    "a - b": lambda a, b: a - b,
    "a * b": lambda a, b: a * b,
    "a * b * 0.30078125hf": lambda a, b: a * b * np.float16(0.30078125),
    "(f16vec2(a, b) * b).x": lambda a, b: a * b,
    "(f16mat2(a, b, b, a) * b)[1].y": lambda a, b: a * b,
    "float16_t(float(a) * 1.00048828125)": lambda a, b: a.astype("f4") * np.float32(1 + 2**-11),
    "float16_t(int(i) * 67)": lambda a, b: (np.arange(len(a)) * 67).astype("f4"),
    "abs(-a)": lambda a, b: abs(a),
}


def test_halves_are_rounded_after_each_operation():
    count = len(HALF_OPERATIONS)
    stores = [f"results[i][{at}] = float({one});" for at, one in enumerate(HALF_OPERATIONS)]
    module = oracles.glsl(f"""{EXPLICIT}
        layout(local_size_x = 64) in;
        layout(binding = 0) readonly buffer X {{ f16vec2 pairs[]; }};
        layout(binding = 1) buffer Y {{ float results[][{count}]; }};
        void main() {{
            uint i = gl_GlobalInvocationID.x;
            float16_t a = pairs[i].x, b = pairs[i].y;
            {" ".join(stores)}
        }}""")
    # Every exponent, so that results overflow and become subnormal too.
    random = np.random.default_rng(0)
    bits = random.integers(0, 0x7C00, (1024, 2)) | random.integers(0, 2, (1024, 2)) << 15
    pairs = bits.astype("u2").view("f2")
    host = spvkit.legalize(module, "webgpu", options=Options(features=[])).host
    assert host.features == ()
    with np.errstate(over="ignore"):
        expected = [one(*pairs.T).astype("f2") for one in HALF_OPERATIONS.values()]
    buffers = {0: pairs.tobytes(), 1: bytes(4 * 1024 * count)}
    for found in everywhere(module, buffers, 16).values():
        np.testing.assert_array_equal(np.frombuffer(found[1], "f4").reshape(-1, count).T, expected)


def test_infinite_and_subnormal_half_constants_keep_their_values():
    module = oracles.glsl(f"""{EXPLICIT}
        layout(binding = 0) buffer B {{ uint words[]; }};
        const float16_t VALUES[3] = {{ -1e9hf, 6e-8hf, -0.0hf }};
        void main() {{ for (int i = 0; i < 3; i++) words[i] = floatBitsToUint(VALUES[words[i]]); }}
        """)
    found = webgpu.execute(direct_wgsl(module, features=[]), {0: pack([0, 1, 2])})
    assert list(unpack(found[0])) == list(unpack(on_vulkan(module, {0: pack([0, 1, 2])})[0]))


def test_narrow_varyings_are_widened():
    def stage(kind, direction, body):
        source = f"""{EXPLICIT}
            layout(location = 0) flat {direction} i16vec2 pair;
            layout(location = 1) {direction} float16_t third;
            {body}"""
        return direct_wgsl(oracles.glsl(source, kind), features=[])

    vertex = """void main() {
        gl_Position = vec4(gl_VertexIndex == 1 ? 3 : -1, gl_VertexIndex == 2 ? 3 : -1, 0, 1);
        pair = i16vec2(-7, 32767) + int16_t(1 + gl_InstanceIndex);
        third = float16_t(1.0 / 3);
    }"""
    fragment = "layout(location = 0) out vec4 color; void main() { color = vec4(pair, third, 1); }"
    [picture] = webgpu.render(stage("vert", "out", vertex), stage("frag", "in", fragment))
    assert picture[1][2] == (-6, -32768, np.float16(1 / 3), 1)


def test_widening_alone_refuses_to_move_bytes_in_a_buffer():
    source = "layout(binding = 0) buffer B { uint8_t a, b; }; void main() { a = b; }"
    module = oracles.glsl(EXPLICIT + source)
    with pytest.raises(spvkit.RefusalError, match="store-as-words"):
        spvkit.run(module, "widen-integers")


def test_every_half_but_a_nan_is_stored_with_its_own_bits():
    module = oracles.glsl(f"""{EXPLICIT}
        layout(local_size_x = 256) in;
        layout(binding = 0) buffer B {{ float16_t halves[]; }};
        void main() {{ halves[gl_GlobalInvocationID.x] = -halves[gl_GlobalInvocationID.x]; }}""")
    given = np.arange(2**16, dtype="u2").view("f2")
    given = np.where(np.isnan(given), np.float16(1), given)
    found = webgpu.execute(direct_wgsl(module, features=[]), {0: given.tobytes()}, groups=256)
    assert found[0] == (-given).tobytes()
