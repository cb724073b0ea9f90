"""Every arithmetic instruction, on Vulkan as it is, and after the target on Vulkan and on wgpu."""

from itertools import product

import pytest

import spvkit
from support.operations import Batch
from support.webgpu_target import everywhere, legalized, on_vulkan

DOT_PRODUCTS = """OpCapability DotProduct
OpCapability DotProductInputAll
OpCapability DotProductInput4x8BitPacked"""


def variants(table, counts=("", "3"), floats="f"):
    """`N` stands for a count, `F` for a float type, and `S` and `T` each for either sign."""
    found = {}
    for pattern, names in table.items():
        for name, count, real, first, second in product(names.split(), counts, floats, "ui", "ui"):
            letters = str.maketrans({"N": count, "F": real, "S": first, "T": second})
            parts = [
                part if part[0] == "=" else part.translate(letters) for part in pattern.split()
            ]
            found[" ".join([parts[0], name, *parts[1:]])] = None
    return list(found)


ORDERS = ["LessThan", "LessThanEqual", "GreaterThan", "GreaterThanEqual"]
INTEGERS = {
    "SN TN:any": "OpSNegate OpNot OpBitCount OpBitcast SAbs SSign FindILsb FindSMsb FindUMsb",
    "SN SN:any": "OpBitReverse",
    "SN TN:any SN:any": "OpIAdd OpISub OpIMul OpBitwiseAnd OpBitwiseOr OpBitwiseXor "
    "SMin SMax UMin UMax",
    "SN TN:any SN:divisor": "OpSDiv OpSRem OpSMod",
    "uN uN:any uN:divisor": "OpUDiv OpUMod",
    "SN TN:any SN:low TN:high": "SClamp UClamp",
}
BITS = {
    "SN TN:any SN:shift": "OpShiftLeftLogical OpShiftRightLogical OpShiftRightArithmetic",
    "SN SN:any T:field S:field": "OpBitFieldSExtract OpBitFieldUExtract",
    "SN SN:any SN:any T:field S:field": "OpBitFieldInsert",
    "bN SN:any TN:any": " ".join(
        ["OpIEqual OpINotEqual", *(f"Op{sign}{order}" for sign in "SU" for order in ORDERS)]
    ),
    "uN,uN uN:any uN:any": "OpIAddCarry OpISubBorrow OpUMulExtended",
    "SN,SN SN:any SN:any": "OpSMulExtended",
    "bN bN:truth bN:truth": "OpLogicalAnd OpLogicalOr OpLogicalEqual OpLogicalNotEqual",
    "bN bN:truth": "OpLogicalNot",
    "b b3:truth": "OpAny OpAll",
}
PACKED = "=PackedVectorFormat4x8Bit"
DOTS = {
    f"S S:any S:any {PACKED}": "OpSDot OpSUDot",
    f"u u:any u:any {PACKED}": "OpUDot",
    f"S S:any S:any S:any {PACKED}": "OpSDotAccSat OpSUDotAccSat",
    f"u u:any u:any u:any {PACKED}": "OpUDotAccSat",
    "S T3:any T3:any": "OpSDot",
    "u u3:any u3:any": "OpUDot",
    "S T3:any u3:any": "OpSUDot",
    "i i3:small i3:small i:any": "OpSDotAccSat",
}
CONVERSIONS = {
    "fN SN:any": "OpConvertSToF OpConvertUToF",
    "SN FN:real": "OpConvertFToS",
    "uN FN:positive": "OpConvertFToU",
    "hN fN:real": "OpFConvert",
    "fN fN:extreme": "OpQuantizeToF16",
    "S f2:unit": "PackSnorm2x16 PackUnorm2x16",
    "S f2:real": "PackHalf2x16",
    "S f4:unit": "PackSnorm4x8 PackUnorm4x8",
    "f2 S:any": "UnpackSnorm2x16 UnpackUnorm2x16",
    "f2 S:halves": "UnpackHalf2x16",
    "f4 S:any": "UnpackSnorm4x8 UnpackUnorm4x8",
    "h2 S:halves": "OpBitcast",
    "h4 S2:halves": "OpBitcast",
    "h2 f:finite": "OpBitcast",
    "S h2:real": "OpBitcast",
    "S2 h4:real": "OpBitcast",
    "f2 h4:nonzero": "OpBitcast",
    "FN FN:finite *FN": "Modf",
    "FN,FN FN:finite": "ModfStruct",
    "FN FN:finite *SN": "Frexp",
    "FN,SN FN:finite": "FrexpStruct",
    "FN FN:real SN:small": "Ldexp",
}
COMPARISONS = {
    "bN FN:special FN:special": " ".join(
        f"OpF{kind}{order}" for kind in ("Ord", "Unord") for order in ("Equal", "NotEqual", *ORDERS)
    ),
    "bN FN:special": "OpIsNan OpIsInf",
    "FN FN:special FN:special": "NMin NMax",
    "FN FN:special FN:unit FN:large": "NClamp",
}
ARITHMETIC = {
    "FN FN:real": "OpFNegate RoundEven Trunc FAbs FSign Floor Ceil Fract Radians Degrees "
    "Exp2 Atan Asinh",
    "FN FN:unit": "Round Sin Cos Tan Asin Acos Sinh Cosh Tanh Atanh Exp",
    "FN FN:large": "Log Log2 Sqrt InverseSqrt Acosh",
    "FN FN:real FN:real": "OpFAdd OpFSub OpFMul FMin FMax Step",
    "FN FN:real FN:nonzero": "OpFDiv OpFRem OpFMod",
    # WGSL promises nothing for a zero, and Chromium's device does get it wrong.
    "FN FN:nonzero FN:nonzero": "Atan2",
    "FN FN:positive FN:unit": "Pow",
    "FN FN:real FN:unit FN:large": "FClamp Fma",
    "FN FN:real FN:real FN:unit": "FMix",
    "FN FN:unit FN:large FN:real": "SmoothStep",
}
GEOMETRY = {
    "F FN:real": "Length",
    "F FN:real FN:real": "Distance",
    "FN FN:nonzero": "Normalize",
    "FN FN:real FN:real": "Reflect",
    "FN FN:real FN:real FN:real": "FaceForward",
    "fN fN:unit fN:unit f:positive": "Refract",
    "F F3:real F3:real": "OpDot",
    "F3 F3:real F3:real": "Cross",
    "F3 F3:real F:real": "OpVectorTimesScalar",
    "F32 F3:real F2:real": "OpOuterProduct",
    "F32 F32:real F:real": "OpMatrixTimesScalar",
    "F2 F3:real F32:real": "OpVectorTimesMatrix",
    "F3 F32:real F2:real": "OpMatrixTimesVector",
    "F34 F32:real F24:real": "OpMatrixTimesMatrix",
    "F23 F32:real": "OpTranspose",
    "f f22:real": "Determinant",
    "f f33:real": "Determinant",
    "f f44:unit": "Determinant",
    **{f"f{size} f{size}:irregular": "MatrixInverse" for size in (22, 33, 44)},
    "FN bN:truth FN:real FN:real": "OpSelect",
    "F3 b:truth F3:real F3:real": "OpSelect",
    "F32 b:truth F32:real F32:real": "OpSelect",
    "F F3:real S:index": "OpVectorExtractDynamic",
    "F3 F3:real F:real S:index": "OpVectorInsertDynamic",
    "F4 F3:real F2:real =4 =0 =2 =3": "OpVectorShuffle",
    "F32 F:real F32:real =1 =2": "OpCompositeInsert",
    "F4 F2:real F:real F:real": "OpCompositeConstruct",
}
GROUPS = {
    "integers": variants(INTEGERS),
    "bits": variants(BITS),
    "dots": variants(DOTS),
    "conversions": variants(CONVERSIONS, floats="fh"),
    "comparisons": variants(COMPARISONS, floats="fh"),
    "arithmetic": variants(ARITHMETIC),
    "geometry": variants(GEOMETRY, floats="fh"),
}


@pytest.mark.parametrize("constant", [False, True], ids=["loaded", "constant"])
@pytest.mark.parametrize("group", GROUPS)
def test_operations_give_what_they_give_on_vulkan(group, constant):
    batch = Batch(GROUPS[group], constant, preamble=DOT_PRODUCTS * (group == "dots"))
    module = spvkit.assemble(batch.assembly(), env="vulkan1.3")
    expected = on_vulkan(module, batch.buffers(), batch.rows)[1]
    assert any(expected)
    results = everywhere(legalized(module), batch.buffers(), batch.rows)
    differences = {where: batch.differences(expected, found[1]) for where, found in results.items()}
    assert not any(differences.values()), differences
