"""The evaluator of constants, against what a driver computes at run time."""

import itertools
import math

import pytest

import spvkit
from spvkit.ir import nearest_float
from support import cases, oracles

CAPABILITIES = "\n".join(f"OpCapability {one}" for one in ("Int8", "Int16", "Int64", "Float64"))
ORDERS = [
    f"{s}{way}Than{end}" for s in "SU" for way in ("Less", "Greater") for end in ("", "Equal")
]
COMPARISONS = [*ORDERS, "IEqual", "INotEqual"]
SHIFTS = ["ShiftLeftLogical", "ShiftRightLogical", "ShiftRightArithmetic"]
ARITHMETIC = ["IAdd", "ISub", "IMul", "UDiv", "SDiv", "UMod", "SRem", "SMod"]
ARITHMETIC += ["BitwiseAnd", "BitwiseOr", "BitwiseXor"]
TYPES = {
    "u8": "Int 8 0",
    "u16": "Int 16 0",
    "u64": "Int 64 0",
    "i8": "Int 8 1",
    "i32": "Int 32 1",
    "f16": "Float 16",
    "f32": "Float 32",
    "f64": "Float 64",
}
DECLARED = "\n".join(f"%{name} = OpType{rest}" for name, rest in TYPES.items())


def folded(declarations):
    """Fold every operation in order, and return the last one."""
    module = cases.compute(declarations=f"{DECLARED}\n{declarations}")
    operations = module.find("OpSpecConstantOp")
    for operation in operations:
        operation.fold()
    return operations[-1]


def assert_agrees_with_driver(operations):
    """Each is an opcode, a result type, an operand type and the operands' values."""
    module = cases.compute(preamble=f"{CAPABILITIES}\nOpCapability Float16", declarations=DECLARED)
    uint, u64 = module.int_type(), module.int_type(64)
    types = {
        name: module.get_type(k, *map(int, r)) for name in TYPES for k, *r in [TYPES[name].split()]
    }
    types |= {"u32": uint, "bool": module.get_type("Bool")}
    [buffer], end = module.variables("StorageBuffer"), module.find("OpReturn")[0]
    pointer, zero = module.pointer_type("StorageBuffer", uint), module.constant(uint, 0)
    positions = itertools.count()

    def store(value):
        if value.type.kind == "Bool":
            choices = module.constant(uint, 1), zero
            value = end.insert_before("OpSelect", value, *choices, type=uint)
        elif value.type.kind == "Float":
            value = end.insert_before("OpBitcast", value, type=module.int_type(value.type.width))
        if value.type.width != 64:
            value = end.insert_before("OpUConvert", value, type=u64)
        pair = end.insert_before("OpBitcast", value, type=module.vector_type(uint, 2))
        for half in (0, 1):
            index = module.constant(uint, next(positions))
            place = end.insert_before("OpAccessChain", buffer, zero, index, type=pointer)
            word = end.insert_before("OpCompositeExtract", pair, half, type=uint)
            end.insert_before("OpStore", place, word)

    for name, result, operand, values in operations:
        inputs = [module.constant(types[operand], value) for value in values]
        constant = module.add("OpSpecConstantOp", f"Op{name}", *inputs, type=types[result])
        constant.fold()
        store(constant)
        store(end.insert_before(f"Op{name}", *inputs, type=types[result]))
    oracles.assert_valid(module, "vulkan1.1")
    words = oracles.execute(module, [0] * next(positions))
    for at, operation in enumerate(operations):
        assert words[4 * at : 4 * at + 2] == words[4 * at + 2 : 4 * at + 4], operation


@pytest.mark.parametrize("width", [8, 16, 32, 64])
def test_integers_agree_with_the_driver(width):
    type, top = f"u{width}", 2**width
    numbers = [3, top // 2 - 1, top // 2 + 1, top - 7]
    pairs = list(itertools.product(numbers, repeat=2))
    others = [f"u{other}" for other in (8, 16, 32, 64) if other != width]
    assert_agrees_with_driver(
        [(name, type, type, pair) for name in ARITHMETIC for pair in pairs]
        + [(name, "bool", type, pair) for name in COMPARISONS for pair in pairs[::3]]
        + [(name, type, type, (n, by)) for name in SHIFTS for n in numbers for by in (1, width - 1)]
        + [(name, type, type, (n,)) for name in ("Not", "SNegate") for n in numbers]
        + [(f"{s}Convert", to, type, (n,)) for s in "SU" for to in others for n in numbers]
        + [(f"Convert{s}ToF", "f32", type, (n,)) for s in "SU" for n in numbers]
    )


@pytest.mark.parametrize("type", ["f16", "f32", "f64"])
def test_floats_agree_with_the_driver(type):
    numbers = [0.1, -2.5, 7.0, 1000.3]
    pairs = list(itertools.product(numbers, repeat=2))
    exact = [(7.5, 2.0), (-7.5, 2.0), (7.5, -2.0), (-7.5, -2.0)]
    others = [other for other in ("f16", "f32", "f64") if other != type]
    assert_agrees_with_driver(
        [(name, type, type, pair) for name in ("FAdd", "FSub", "FMul", "FDiv") for pair in pairs]
        + [(name, type, type, pair) for name in ("FRem", "FMod") for pair in exact]
        + [("FConvert", to, type, (n,)) for to in others for n in numbers]
        + [("FNegate", type, type, (n,)) for n in numbers]
        + [("ConvertFToS", "i32", type, (n,)) for n in numbers]
        + [("QuantizeToF16", "f32", "f32", (n,)) for n in (*numbers, 1e-6, -1e6)]
    )


@pytest.mark.parametrize(
    ("name", "left", "right", "expected"),
    [
        *[(name, 5, 0, 0) for name in ("SDiv", "UDiv", "SRem", "SMod", "UMod")],
        ("SDiv", -128, -1, -128),
        ("ShiftLeftLogical", 1, 8, 0),
        ("ShiftLeftLogical", 1, 65, 2),
        ("ShiftRightArithmetic", -8, 40, -1),
    ],
)
def test_undefined_results_are_as_documented(name, left, right, expected):
    operands = f"%a = OpConstant %i8 {left}\n%b = OpConstant %i8 {right}"
    assert folded(f"{operands}\n%r = OpSpecConstantOp %i8 {name} %a %b").constant_value == expected


@pytest.mark.parametrize(("path", "expected"), [("1 2", 7), ("1 0", 5), ("0 2", 5)])
def test_nested_and_replicated_composites(path, expected):
    result = folded(f"""
        %row = OpTypeArray %uint %n3
        %rows = OpTypeArray %row %n2
        %fives = OpConstantCompositeReplicateEXT %row %n5
        %all = OpConstantComposite %rows %fives %fives
        %changed = OpSpecConstantOp %rows CompositeInsert %n7 %all 1 2
        %r = OpSpecConstantOp %uint CompositeExtract %changed {path}""")
    assert result.constant_value == expected


def test_a_huge_null_array_is_read_but_not_written_out():
    huge = "%count = OpConstant %uint 4000000000\n%huge = OpTypeArray %uint %count"
    huge += "\n%null = OpConstantNull %huge\n%r = OpSpecConstantOp"
    assert folded(f"{huge} %uint CompositeExtract %null 3999999999").constant_value == 0
    for operation in (
        "%huge CompositeInsert %n1 %null 5",
        "%uint CompositeExtract %null 4000000000",
    ):
        with pytest.raises(spvkit.RefusalError, match="cannot be worked out"):
            folded(f"{huge} {operation}")


def test_an_open_constant_is_not_folded():
    with pytest.raises(spvkit.RefusalError, match="cannot be worked out"):
        folded("%open = OpSpecConstant %uint 1\n%r = OpSpecConstantOp %uint IAdd %open %n1")


def test_nearest_float():
    assert [nearest_float(2049, width) for width in (16, 32)] == [2048, 2049]
    assert nearest_float(65520, 16) == -nearest_float(-(10**400), 64) == math.inf
    with pytest.raises(spvkit.UsageError):
        nearest_float(1, 24)
