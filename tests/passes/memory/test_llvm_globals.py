"""Global variables as LLVM declares and addresses them."""

import pytest

from support import cases, repairs

TYPES = """
%byte = OpTypeInt 8 0
%row = OpTypeArray %uint %n3
%values = OpConstantComposite %row %n4 %n5 %n6
%nothing = OpUndef %row
%to_row = OpTypePointer {0} %row
%to_word = OpTypePointer {0} %uint
%to_byte = OpTypePointer {0} %byte
%global = OpVariable %to_row {0} {1}
"""
INDEX = "%p = OpAccessChain %to_word %global %n\n"
READ = "%got = OpLoad %uint %p\nOpStore %out %got"


def shader(body, storage_class, initializer="%values", constants=""):
    declarations = TYPES.format(storage_class, initializer) + constants
    return cases.compute(body + READ, preamble="OpCapability Int8", declarations=declarations)


@pytest.mark.parametrize("storage_class", ["Function", "UniformConstant"])
def test_a_static_or_a_table_becomes_private(storage_class):
    repairs.assert_computes(shader(INDEX, storage_class), [([2, 0], [2, 6])])


@pytest.mark.parametrize("storage_class", ["Private", "Workgroup"])
def test_an_undefined_initializer_goes(storage_class):
    module = shader(INDEX + "OpStore %p %n7\n", storage_class, "%nothing")
    repairs.assert_computes(module, [([2, 0], [2, 7])])


def test_constant_expressions_are_computed_where_they_are_used():
    constants = """
    %raw = OpSpecConstantOp %to_byte Bitcast %global
    %moved = OpSpecConstantOp %to_byte InBoundsPtrAccessChain %raw %n8
    %last = OpSpecConstantOp %to_word Bitcast %moved
    %middle = OpSpecConstantOp %to_word InBoundsPtrAccessChain %global %n0 %n1"""
    module = shader("%p = OpSelect %to_word %big %last %middle\n", "Private", constants=constants)
    repairs.assert_computes(module, [([0, 0], [0, 5]), ([3, 0], [3, 6])], on_webgpu=False)
