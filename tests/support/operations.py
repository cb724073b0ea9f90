"""One shader that applies many operations to edge values, and the comparison of its results.

An operation is a line such as `u OpSDiv i:any u:divisor`: the result's type, the name, and each
operand's type and domain. A type is `u`, `i`, `f`, `h` (16-bit float) or `b`, then any count, or
two counts for a matrix. `y` and `c` are unsigned and signed 8-bit integers, and `w` and `s` 16-bit
ones. `u,u` is a struct, `*f` is a pointer to write through, and `=x` is literal.
"""

import math
import struct
from random import Random

from support.binaries import pack

ROWS = 48
INFINITY, NAN = math.inf, math.nan
_WORDS = [0, 1, 2, 3, 7, 255, 0x8000, 0xFFFF, 0x10000, 2**24 + 1, 2_000_000_011, 0x12345678]
_REALS = [0.0, 0.25, 0.5, 1.0, 1.5, 2.0, 2.5, 3.75, 7.0]
_REALS += [-value for value in _REALS]
DOMAINS = {
    "any": [*_WORDS, *(-word for word in _WORDS), 2**31 - 1, 2**31],
    "divisor": [1, 2, 3, 7, -2, -3, -7, 65_537, 2**31 - 1, -(2**30)],
    "shift": [0, 1, 4, 15, 16, 31],
    "field": [0, 1, 7, 16],
    "narrow": [0, 1, 2, 5, 100, 127, 128, 200, 255, 256, 0x7FFF, 0x8000, 0xA5C3, 0xFF80, 0xFFFF],
    "factor": [1, 2, 3, 7, 100, -2, -3, -7, -128],
    "short": [0, 1, 4, 7],
    "index": [0, 1],
    "small": [0, 1, 5, -1, -5, -9],
    "low": [0, 1, 5],
    "high": [6, 100, 2**31 - 1],
    "halves": [0, 0x3C00_4000, 0xC500_3555, 0x7BFF_8400, 0x7C00_FC00, 0x0001_83FF],
    "truth": [0, 1],
    "real": _REALS,
    "nonzero": [value for value in _REALS if value],
    "positive": [value for value in _REALS if value > 0],
    "unit": [0.0, 0.125, 0.4, 0.9, -0.125, -0.4, -0.9],
    "irregular": [math.sin(number * number) for number in range(1, 100)],
    "large": [1.0, 1.5, 8.0, 100.0],
    "special": [0.0, -0.0, 1.0, -1.0, 2.5, INFINITY, -INFINITY, NAN],
    "finite": [*_REALS, 1e-4, -7e-5, 1.0004883, 1.0014648, 60000.0, -1234.567],
    "extreme": [*_REALS, 1e-30, -3e38, 65519.0, 65520.0, 6e-5, 1.0007, INFINITY, -INFINITY, NAN],
}
_SCALARS = {"u": "Int 32 0", "i": "Int 32 1", "f": "Float 32", "h": "Float 16", "b": "Bool"}
_NARROW = {"y": (8, False), "c": (8, True), "w": (16, False), "s": (16, True)}
_SCALARS |= {letter: f"Int {width} {signed:d}" for letter, (width, signed) in _NARROW.items()}


class Batch:
    """Each workgroup works on one row. With `constant`, the operands are one row's constants."""

    def __init__(self, operations, constant=False, seed=0, preamble=""):
        self.rows = 1 if constant else ROWS
        self.constant, self.random, self.preamble = constant, Random(seed), preamble
        self.declared, self.locals, self.body = {}, [], []
        self.operands, self.inputs, self.outputs = {}, [], []
        for operation in operations:
            self._apply(operation)

    def _declare(self, text):
        return self.declared.setdefault(text, f"%d{len(self.declared)}")

    def _type(self, name):
        if "," in name:
            return self._declare(f"OpTypeStruct {' '.join(map(self._type, name.split(',')))}")
        if len(name) == 1:
            return self._declare(f"OpType{_SCALARS[name]}")
        kind = "Matrix" if len(name) == 3 else "Vector"
        return self._declare(f"OpType{kind} {self._type(name[:-1])} {name[-1]}")

    def _number(self, value):
        return self._declare(f"OpConstant {self._type('u')} {value}")

    def _emit(self, opcode, type, *operands):
        name = f"%v{len(self.body)}"
        self.body.append(f"{name} = {opcode} {self._type(type)} {' '.join(map(str, operands))}")
        return name

    def _cell(self, buffer, column):
        index = self._emit("OpIAdd", "u", "%row", self._number(column * self.rows))
        name = f"%v{len(self.body)}"
        self.body.append(f"{name} = OpAccessChain %cell {buffer} {self._number(0)} {index}")
        return name

    def _operand(self, type, domain):
        if len(type) == 3 or (self.constant and len(type) == 2):
            parts = [self._operand(type[:-1], domain) for _ in range(int(type[-1]))]
            if self.constant:
                return self._declare(f"OpConstantComposite {self._type(type)} {' '.join(parts)}")
            return self._emit("OpCompositeConstruct", type, *parts)
        values = self.random.choices(DOMAINS[domain], k=4 * self.rows)
        if type[0] == "h":
            values = [struct.unpack("e", struct.pack("e", value))[0] for value in values]
        words = [_word(value, type[0]) for value in values]
        if self.constant:
            return self._literal(type, values[0], words[0])
        self.inputs += words
        cell = self._cell("%inputs", len(self.inputs) // len(words) - 1)
        row, count = self._emit("OpLoad", "u4", cell), type[1:]
        if count:
            value = self._emit("OpVectorShuffle", f"u{count}", row, row, *range(int(count)))
        else:
            value = self._emit("OpCompositeExtract", "u", row, 0)
        if type[0] == "b":
            return self._emit("OpINotEqual", type, value, self._splat(0, count))
        if type[0] in _NARROW:
            return self._emit(_conversion(type), type, value)
        value = self._emit("OpBitcast", type.replace("h", "f"), value)
        return self._emit("OpFConvert", type, value) if type[0] == "h" else value

    def _literal(self, type, value, word):
        if type == "b":
            return self._declare(f"OpConstant{bool(value)} {self._type('b')}")
        if type in _NARROW:
            width, signed = _NARROW[type]
            low = -signed * 2 ** (width - 1)
            return self._declare(f"OpConstant {self._type(type)} {(word - low) % 2**width + low}")
        if type in "fh" and not math.isfinite(value):
            mantissa = "0x1.8" if math.isnan(value) else "0x1" if value > 0 else "-0x1"
            value = f"{mantissa}p+{128 if type == 'f' else 16}"
        return self._declare(
            f"OpConstant {self._type(type)} {value if type in 'fh' else hex(word)}"
        )

    def _splat(self, value, count):
        if not count:
            return self._number(value)
        parts = f" {self._number(value)}" * int(count)
        return self._declare(f"OpConstantComposite {self._type(f'u{count}')}{parts}")

    def _apply(self, operation):
        result, name, *specifications = operation.split()
        operands, written = [], []
        for position, specification in enumerate(specifications):
            if specification[0] == "=":
                operands.append(specification[1:])
            elif specification[0] == "*":
                pointer = self._declare(f"OpTypePointer Function {self._type(specification[1:])}")
                operands.append(f"%l{len(self.locals)}")
                self.locals.append(f"{operands[-1]} = OpVariable {pointer} Function")
                written.append((specification[1:], operands[-1]))
            else:
                key = position, specification
                if self.constant or key not in self.operands:
                    self.operands[key] = self._operand(*specification.split(":"))
                operands.append(self.operands[key])
        head = (name, result) if name.startswith("Op") else ("OpExtInst", result, "%glsl", name)
        self._store(operation, result, self._emit(*head, *operands))
        for type, variable in written:
            self._store(operation, type, self._emit("OpLoad", type, variable))

    def _store(self, operation, type, value):
        if "," in type or len(type) == 3:
            parts = type.split(",") if "," in type else [type[:2]] * int(type[2])
            for index, part in enumerate(parts):
                self._store(operation, part, self._emit("OpCompositeExtract", part, value, index))
            return
        count = type[1:]
        if type[0] == "b":
            choices = self._splat(1, count), self._splat(0, count)
            value = self._emit("OpSelect", f"u{count}", value, *choices)
        elif type[0] in _NARROW:
            value = self._emit(_conversion(type), f"u{count}", value)
        elif type[0] == "h":
            value = self._emit("OpFConvert", f"f{count}", value)
        words = self._emit("OpBitcast", f"u{count}", value)
        if count != "4":
            padding = [self._number(0)] * (4 - int(count or 1))
            words = self._emit("OpCompositeConstruct", "u4", words, *padding)
        self.body.append(f"OpStore {self._cell('%outputs', len(self.outputs))} {words}")
        self.outputs.append((operation, type[0]))

    def assembly(self):
        word, triple, quad = map(self._type, ("u", "u3", "u4"))
        lines = "\n".join
        # With an override in use, wgpu evaluates constants in SPIR-V too, as it makes the pipeline.
        return f"""\
OpCapability Shader
OpCapability Float16
{self.preamble}
%glsl = OpExtInstImport "GLSL.std.450"
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main" %group %inputs %outputs
OpExecutionMode %main LocalSize 1 1 1
OpDecorate %group BuiltIn WorkgroupId
OpDecorate %first SpecId 0
OpDecorate %cells ArrayStride 16
OpDecorate %Buffer Block
OpMemberDecorate %Buffer 0 Offset 0
OpDecorate %inputs DescriptorSet 0
OpDecorate %inputs Binding 0
OpDecorate %outputs DescriptorSet 0
OpDecorate %outputs Binding 1
{lines(f"{name} = {text}" for text, name in self.declared.items())}
%first = OpSpecConstant {word} 0
%void = OpTypeVoid
%signature = OpTypeFunction %void
%cells = OpTypeRuntimeArray {quad}
%Buffer = OpTypeStruct %cells
%buffer = OpTypePointer StorageBuffer %Buffer
%cell = OpTypePointer StorageBuffer {quad}
%input = OpTypePointer Input {triple}
%inputs = OpVariable %buffer StorageBuffer
%outputs = OpVariable %buffer StorageBuffer
%group = OpVariable %input Input
%main = OpFunction %void None %signature
%entry = OpLabel
{lines(self.locals)}
%place = OpLoad {triple} %group
%x = OpCompositeExtract {word} %place 0
%row = OpIAdd {word} %x %first
{lines(self.body)}
OpReturn
OpFunctionEnd
"""

    def buffers(self):
        return {0: pack(self.inputs or [0] * 4), 1: bytes(16 * self.rows * len(self.outputs))}

    def differences(self, expected, actual):
        """Map each operation whose results differ to the first pair that does."""
        found, size = {}, 16 * self.rows
        for column, (operation, kind) in enumerate(self.outputs):
            layout = f"<{size // 4}{'f' if kind in 'fh' else 'I'}"
            sides = [struct.unpack_from(layout, data, column * size) for data in (expected, actual)]
            for pair in zip(*sides, strict=True):
                if not _agree(*pair, operation, kind):
                    found.setdefault(operation, pair)
        return found


def _conversion(narrow):
    return "OpSConvert" if _NARROW[narrow[0]][1] else "OpUConvert"


def _word(value, kind):
    return struct.unpack("<I", struct.pack("<f", value))[0] if kind in "fh" else value % 2**32


def _agree(expected, actual, operation, kind):
    """The domains of what is computed only approximately allow for rounding."""
    if expected == actual or (math.isnan(expected) and math.isnan(actual)):
        return True
    is_exact = kind not in "fh" or any(
        word in operation for word in ("finite", "extreme", "halves")
    )
    tolerance = 1e-5 if kind == "f" and "irregular" not in operation else 1e-2
    return not is_exact and math.isclose(expected, actual, rel_tol=tolerance, abs_tol=tolerance)
