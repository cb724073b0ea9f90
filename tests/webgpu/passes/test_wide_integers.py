"""64-bit integers, against Python's and against the original on Vulkan."""

import math
import operator
import struct
from itertools import product
from random import Random

import numpy as np
import pytest

import spvkit
from spvkit.rewrite import Builder, scalar_of, shaped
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

TYPES = "#extension GL_EXT_shader_explicit_arithmetic_types : require\n"
CELLS = f"{TYPES} layout(binding = 0) buffer Cells {{ uint64_t cells[]; }};"
ROWS = 512
EDGES = [
    sign * (2**power + step)
    for sign, power, step in product((1, -1), (0, 16, 31, 32, 33, 48, 63), (-1, 0, 1))
]
DIGITS = (0, 1, 0x7FFF, 0x8000, 0x8001, 0xFFFE, 0xFFFF)


def pack(numbers):
    return struct.pack(f"<{len(numbers)}Q", *(number % 2**64 for number in numbers))


def any_integer(random):
    """Extreme 16-bit digits reach the rare corrections of a long division."""
    digits = sum(random.choice(DIGITS) << 16 * at for at in range(4))
    sized = random.getrandbits(random.randint(1, 64))
    return random.choice(
        [random.choice(EDGES), digits, digits >> random.randrange(64), sized, -sized]
    )


def near_a_tie(random):
    precision = random.choice([11, 24])
    tie = random.choice([2**precision - 1, random.getrandbits(precision) | 2 ** (precision - 1)])
    shift = random.randrange(6 if precision == 11 else 40)
    return ((2 * tie + 1 << shift) + random.randint(-1, 1)) * random.choice([1, -1])


DOMAINS = {
    "any": any_integer,
    # Dividing the least number by -1 overflows.
    "divisor": lambda random: 3 if (n := any_integer(random)) % 2**64 in (0, 2**64 - 1) else n,
    "tie": near_a_tie,
    "finite": lambda random: random.randint(-65519, 65519),
    "low": lambda random: random.getrandbits(random.randint(1, 34)),
    "high": lambda random: 2**34 + random.getrandbits(random.randint(1, 62)),
    "small": lambda random: random.randint(-(2**30), 2**30),
    "positive": lambda random: random.random() * 2 ** random.randrange(65),
    "real": lambda random: random.uniform(-1, 1) * 2 ** random.randrange(64),
    "half": lambda random: random.uniform(-1, 1) * 2 ** random.randrange(16),
    **{str(n): lambda random, n=n: random.randrange(n) for n in (2, 16, 32, 33, 64)},
    "ends": lambda random: random.choice([0, 1, 33, 63, 64]),
    "zero": lambda random: 0,
}


def signed(number, width=64):
    return (number + 2 ** (width - 1)) % 2**width - 2 ** (width - 1)


def on_signed(function):
    return lambda *numbers: function(*map(signed, numbers))


def truncated(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def nearest(number, precision):
    step = 2 ** max(abs(number).bit_length() - precision, 0)
    steps, rest = divmod(number, step)
    rounded = (steps + (2 * rest + steps % 2 > step)) * step
    return math.copysign(math.inf, number) if precision == 11 and abs(rounded) > 65504 else rounded


def field(number, offset, count):
    return (number >> offset) % 2**count


def inserted(base, new, offset, count):
    return base + (new % 2**count - field(base, offset, count) << offset)


def dot(a, b, total=0, least=-math.inf, most=math.inf):
    return min(max(sum(map(operator.mul, a, b)) + total, least), most)


def packed(word, read=int):
    return [read(field(word, 8 * at, 8)) for at in range(4)]


def byte(number):
    return signed(number, 8)


# Each key has the result's type, the operation, and each operand's type and domain. `N` stands for
# a number of components, on each of which the model works. It gets integers as unsigned ones.
ORDERS = {"LessThan": "lt", "LessThanEqual": "le", "GreaterThan": "gt", "GreaterThanEqual": "ge"}
TWO = "u64N:any u64N:any"
ARITHMETIC = {
    "u64N OpIAdd u64N:any i64N:any": operator.add,
    f"i64N OpISub {TWO}": operator.sub,
    f"u64N OpIMul {TWO}": operator.mul,
    "i64N OpSNegate u64N:any": operator.neg,
    "i64N SAbs i64N:any": on_signed(abs),
    "i64N SSign i64N:any": on_signed(lambda a: (a > 0) - (a < 0)),
    f"u64N,u64N OpIAddCarry {TWO}": lambda a, b: (a + b, a + b >> 64),
    f"u64N,u64N OpISubBorrow {TWO}": lambda a, b: (a - b, a < b),
    f"u64N,u64N OpUMulExtended {TWO}": lambda a, b: (a * b, a * b >> 64),
    f"u64N,u64N OpSMulExtended {TWO}": on_signed(lambda a, b: (a * b, a * b >> 64)),
    f"b1N OpIEqual {TWO}": operator.eq,
    f"b1N OpINotEqual {TWO}": operator.ne,
    **{f"b1N OpU{name} {TWO}": getattr(operator, short) for name, short in ORDERS.items()},
    **{f"b1N OpS{name} {TWO}": on_signed(getattr(operator, one)) for name, one in ORDERS.items()},
    f"u64N UMin {TWO}": min,
    f"u64N UMax {TWO}": max,
    f"u64N SMin {TWO}": on_signed(min),
    f"u64N SMax {TWO}": on_signed(max),
    "u64N UClamp u64N:any u64N:low u64N:high": lambda *three: sorted(three)[1],
    "i64N SClamp i64N:any i64N:small i64N:high": on_signed(lambda *three: sorted(three)[1]),
    "u64N OpSelect b1N:2 u64N:any u64N:any": lambda test, a, b: a if test else b,
}
DIVISIONS = {
    "u64N OpUDiv u64N:any u64N:divisor": operator.floordiv,
    "u64N OpUMod u64N:any u64N:divisor": operator.mod,
    "i64 OpSDiv i64:any u64:divisor": on_signed(truncated),
    "i64 OpSRem i64:any u64:divisor": on_signed(lambda a, b: a - b * truncated(a, b)),
    "i64 OpSMod i64:any u64:divisor": on_signed(operator.mod),
}
BITS = {
    "u64N OpNot i64N:any": operator.invert,
    f"i64N OpBitwiseAnd {TWO}": operator.and_,
    f"u64N OpBitwiseOr {TWO}": operator.or_,
    f"u64N OpBitwiseXor {TWO}": operator.xor,
    "u64N OpShiftLeftLogical u64N:any i32N:64": operator.lshift,
    "i64N OpShiftRightLogical i64N:any u64N:64": operator.rshift,
    "u64N OpShiftRightArithmetic u64N:any u8N:64": on_signed(operator.rshift),
    "u32N OpShiftLeftLogical u32N:any i64N:32": operator.lshift,
    "i16N OpShiftRightLogical i16N:any u64N:16": operator.rshift,
    "u64N OpBitReverse u64N:any": lambda a: int(f"{a:064b}"[::-1], 2),
    "i32N OpBitCount u64N:any": int.bit_count,
    "u64N OpBitCount i32N:any": int.bit_count,
    "u64N OpBitFieldUExtract u64N:any u32:33 u64:33": field,
    "u64 OpBitFieldUExtract u64:any u32:zero u32:ends": field,
    "i64N OpBitFieldSExtract i64N:any i64:33 i32:33": lambda *x: x[2] and signed(field(*x), x[2]),
    "i64 OpBitFieldSExtract i64:any u32:zero u32:ends": lambda *x: x[2] and signed(field(*x), x[2]),
    "u64N OpBitFieldInsert u64N:any u64N:any u32:33 u32:33": inserted,
    "u64 OpBitFieldInsert u64:any u64:any u32:zero u32:ends": inserted,
    "u32N OpBitFieldUExtract u32N:any u64:16 i64:16": field,
    "i64N FindILsb u64N:any": lambda a: (a & -a).bit_length() - 1,
    "i64N FindUMsb u64N:any": lambda a: a.bit_length() - 1,
    "i64N FindSMsb i64N:any": on_signed(lambda a: max(a, ~a).bit_length() - 1),
}
CONVERSIONS = {
    **{f"u64N OpUConvert i{width}N:any": int for width in (8, 32)},
    **{f"u64N OpSConvert u{n}N:any": lambda a, n=n: signed(a, n) for n in (16, 32)},
    "u8N OpUConvert u64N:any": int,
    "i32N OpSConvert u64N:any": int,
    **{f"f32N OpConvertUToF u64N:{one}": lambda a: nearest(a, 24) for one in ("any", "tie")},
    "f32N OpConvertSToF i64N:tie": on_signed(lambda a: nearest(a, 24)),
    "f32 OpConvertSToF u64:any": on_signed(lambda a: nearest(a, 24)),
    "u64N OpConvertFToU f32N:positive": int,
    "i64N OpConvertFToS f32N:real": int,
    "f32N Ldexp f32N:half i64N:16": math.ldexp,
}
HALVES = {
    "f16N OpConvertUToF u64N:tie": lambda a: nearest(a, 11),
    "f16N OpConvertSToF i64N:tie": on_signed(lambda a: nearest(a, 11)),
    "i64N OpConvertFToS f16N:half": int,
}
VECTORS = {
    "u64x3 OpBitcast i64x3:any": list,
    "i64 OpBitcast i32x2:any": lambda a: a[0] | a[1] << 32,
    "u64x2 OpBitcast u32x4:any": lambda a: [a[0] | a[1] << 32, a[2] | a[3] << 32],
    "i32x4 OpBitcast i64x2:any": lambda a: [a[0], a[0] >> 32, a[1], a[1] >> 32],
    "u16x4 OpBitcast i64:any": lambda a: [a >> 16 * at for at in range(4)],
    "u64x4 OpCompositeConstruct u64:any u64x2:any u64:any": lambda a, b, c: [a, *b, c],
    "u64x3 OpVectorShuffle u64x2:any u64x4:any =5 =0 =2": lambda a, b: [b[3], a[0], b[0]],
    "u64x2 OpCompositeInsert u64:any u64x2:any =1": lambda new, a: [a[0], new],
    "i64 OpVectorExtractDynamic i64x3:any i32:2": operator.getitem,
    "u32 OpVectorExtractDynamic u32x3:any i64:2": operator.getitem,
    "u64x2 OpVectorInsertDynamic u64x2:any u64:any u64:2": lambda a, new, at: (
        [a[0], new] if at else [new, a[1]]
    ),
    "u64x2 OpSelect b1:2 u64x2:any u64x2:any": lambda test, a, b: a if test else b,
    "u64 OpUDot u64x2:any u64x2:any": dot,
    "i64 OpSUDot i32x3:any u32x3:any": lambda a, b: dot([signed(one, 32) for one in a], b),
    "i64 OpSDot u8x4:any i8x4:any": lambda a, b: dot(map(byte, a), map(byte, b)),
    "i64 OpSUDot u32:any u32:any =PackedVectorFormat4x8Bit": lambda a, b: dot(
        packed(a, byte), packed(b)
    ),
    "u64 OpUDotAccSat u16x2:any u16x2:any u64:any": lambda *three: dot(*three, most=2**64 - 1),
    "i64 OpSDotAccSat i64x2:small i64x2:small i64:any": lambda a, b, c: dot(
        map(signed, a), map(signed, b), signed(c), -(2**63), 2**63 - 1
    ),
}


class Program:
    """Each workgroup applies all operations to one row of operands, and stores 64-bit cells."""

    def __init__(self, operations, *, is_constant):
        self.module = glsl(
            f"""{CELLS} layout(binding = 1) buffer Results {{ uint64_t results[]; }};
            void main() {{ results[gl_WorkGroupID.x] = cells[0]; }}""",
            env="vulkan1.3",
        )
        for name in ("", "InputAll", "Input4x8Bit", "Input4x8BitPacked"):
            self.module.require_capability(f"DotProduct{name}")
        [store] = self.module.find("OpStore")
        self.code, self.random, self.is_constant = Builder(store), Random(1), is_constant
        self.buffers = {
            one.decorations["Binding"][0]: one for one in self.module.decorated("Binding")
        }
        self.row = store.operand_definition(0).operand_definition(2)
        self.rows = 1 if is_constant else ROWS
        self.cell, self.inputs, self.expected, self.loaded = self.module.int_type(64), [], [], {}
        for (line, model), count in product(operations.items(), ("", "x3")):
            if not count or ("N" in line.split()[0] and not is_constant):
                self._apply(line, count, model)
        store.erase()

    def _type(self, name):
        if "," in name:
            return self.module.add_struct_type(*map(self._type, name.split(",")))
        kind, (width, _, count) = name[0], name[1:].partition("x")
        if kind == "b":
            return shaped(self.module.get_type("Bool"), int(count or 1))
        arguments = (int(width), kind == "i")[: 1 if kind == "f" else 2]
        make = self.module.float_type if kind == "f" else self.module.int_type
        return shaped(make(*arguments), int(count or 1))

    def _place(self, binding, column):
        index = self.code.binary("OpIAdd", self.row, column * self.rows)
        return self.code.chain(self.buffers[binding], self.cell, 0, index)

    def _scalar(self, type, domain):
        """Return a value, and what it is in each row."""
        numbers = [DOMAINS[domain](self.random) for _ in range(self.rows)]
        if type.kind == "Float":
            numbers = np.array(numbers, f"f{type.width // 8}").tolist()
        elif type.kind == "Int":
            numbers = [number % 2**type.width for number in numbers]
        if self.is_constant:
            number = signed(numbers[0], type.width) if type.signed else numbers[0]
            return self.module.constant(
                type, bool(number) if type.kind == "Bool" else number
            ), numbers
        code = self.code
        value = code.load(self._place(0, len(self.inputs) // self.rows))
        self.inputs += [cell_for(type, number) for number in numbers]
        if type.kind == "Float":
            value = code.bitcast(code.convert(value, self.module.int_type(type.width)), type)
        is_bool = type.kind == "Bool"
        return code.compare("OpINotEqual", value, 0) if is_bool else code.convert(
            value, type
        ), numbers

    def _operand(self, text):
        name, domain = text.split(":")
        type = self._type(name)
        if type.kind != "Vector":
            return self._scalar(type, domain)
        lanes = [self._scalar(type.element, domain) for _ in range(type.length)]
        values, columns = zip(*lanes, strict=True)
        value = self.module.constant(type, values) if self.is_constant else self.code.join(*values)
        return value, list(zip(*columns, strict=True))

    def _apply(self, line, count, model):
        result, name, *texts = line.split()
        is_lanewise, type = "N" in result and count, self._type(result.replace("N", count))
        values, columns = [], []
        for key in enumerate(text.replace("N", count) for text in texts):
            if (text := key[1]).startswith("="):
                values.append(int(text[1:]) if text[1:].isdigit() else text[1:])
                continue
            if self.is_constant or key not in self.loaded:
                self.loaded[key] = self._operand(text)
            values.append(self.loaded[key][0])
            columns.append(self.loaded[key][1])
        write = self.code.add if name.startswith("Op") else self.code.glsl
        value = write(name, *values, type=type)
        members = [self.code.extract(value, at) for at in range(type.member_count)] or [value]
        rows = [
            on_lanes(model, row) if is_lanewise else model(*row)
            for row in zip(*columns, strict=True)
        ]
        wanted = np.array(rows, object).reshape(self.rows, -1).T
        lanes = zip(*map(self.code.components, members), strict=True)
        for lane, numbers in zip((one for both in lanes for one in both), wanted, strict=True):
            self._store(lane)
            cells = [cell_for(scalar_of(lane.type), number) for number in numbers]
            self.expected.append((f"{line} {count}", pack(cells)))

    def _store(self, value):
        code = self.code
        if value.type.kind == "Float":
            value = code.with_sign(value, False)
        if value.type.kind == "Bool":
            value = code.select(value, 1, 0, self.cell)
        code.store(code.convert(value, self.cell), self._place(1, len(self.expected)))

    def wrong(self, run):
        """Return the operations whose results are not the model's."""
        size = 8 * self.rows
        found = run({0: pack(self.inputs or [0]), 1: bytes(size * len(self.expected))})[1]
        columns = enumerate(self.expected)
        return {line for at, (line, cells) in columns if found[size * at :][:size] != cells}


def on_lanes(model, operands):
    lanes = [one if isinstance(one, tuple) else [one] * 3 for one in operands]
    return list(map(model, *lanes))


def cell_for(type, number):
    if type.kind == "Float":
        return int(np.array(number, f"f{type.width // 8}").view(f"u{type.width // 8}"))
    return int(number) % 2 ** (type.width or 1)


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
