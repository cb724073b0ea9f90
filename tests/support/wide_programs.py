"""Shaders that apply each operation on 64-bit integers, and a model of what they compute."""

import math
import operator
import struct
from itertools import product
from random import Random

import numpy as np

from spvkit.rewrite import Builder, scalar_of, shaped
from support.oracles import glsl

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
