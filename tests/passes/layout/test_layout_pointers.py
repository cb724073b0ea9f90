"""The layout passes on pointers that are passed, chosen, stepped and compared."""

import struct

import pytest

import spvkit
from support import layouts, oracles
from support.layout_shells import assembled
from support.layouts import PASSES
from support.promises import refusal

VARIABLE_POINTERS = "OpCapability VariablePointers"


def function(name, type, body):
    return f"""
        %{name} = OpFunction %void None %taking_{type}
        %{name}_pointer = OpFunctionParameter %to_{type}
        %{name}_index = OpFunctionParameter %uint
        %{name}_entry = OpLabel
        {body}
        OpReturn
        OpFunctionEnd"""


def with_calls(*arguments):
    declarations = """
        %taking_mat = OpTypeFunction %void %to_mat %uint
        %taking_vec3 = OpTypeFunction %void %to_vec3 %uint"""
    outer = """
        %column = OpAccessChain %to_vec3 %outer_pointer %outer_index
        %done = OpFunctionCall %void %inner %column %outer_index"""
    inner = """
        %old = OpLoad %vec3 %inner_pointer
        %new = OpVectorShuffle %vec3 %old %old 2 0 1
        OpStore %inner_pointer %new
        %scalar = OpAccessChain %to_float %inner_pointer %inner_index
        OpStore %scalar %half"""
    body = "\n".join(
        f"%r{n} = OpFunctionCall %void %outer %{p} %one" for n, p in enumerate(arguments)
    )
    return assembled(
        body,
        function("outer", "mat", outer) + function("inner", "vec3", inner),
        declarations=declarations,
    )


def inlined(module):
    """Lavapipe forgets a matrix's layout when a pointer to it is passed."""
    arguments = "--skip-validation", "--inline-entry-points-exhaustive", "-", "-o", "-"
    return layouts.execute(spvkit.load(oracles.output("spirv-opt", *arguments, data=bytes(module))))


def test_a_function_gets_one_copy_for_each_layout():
    module = with_calls("a_rows", "b_rows", "a_wide", "b_wide", "a_plain")
    layouts.rewrite(module, flags=("--before-hlsl-legalization",), run=inlined)
    [entry] = module.entry_points
    assert len(entry.function.callees) == 3


def test_a_function_that_is_no_longer_called_goes():
    module = with_calls("a_rows", "b_rows")
    layouts.rewrite(module, flags=("--before-hlsl-legalization",), run=inlined)
    assert len(module.functions) == 3


def test_the_budget_of_variants():
    diagnostic = refusal(with_calls("a_rows"), "transpose-row-major:max-variants=1")
    assert (diagnostic.code, diagnostic.hint) == ("limit", "raise the option max-variants")


def test_variable_pointers_to_arrays_and_vectors():
    body = """
        %array = OpSelect %to_Floats %yes %a_floats %b_floats
        %other = OpSelect %to_Floats %yes %b_floats %nowhere
        OpCopyMemory %array %other
        %vector = OpSelect %to_vec3 %yes %a_tight %b_tight
        OpCopyMemory %vector %b_aligned
        %start = OpAccessChain %stepping %array %n2
        %next = OpPtrAccessChain %stepping %start %one
        OpStore %next %half"""
    module = assembled(
        body,
        preamble=VARIABLE_POINTERS,
        annotations="OpDecorate %stepping ArrayStride 16",
        declarations="""
            %nowhere = OpConstantNull %to_Floats
            %stepping = OpTypePointer StorageBuffer %float""",
    )
    layouts.rewrite(module)


def test_a_pointer_that_steps_over_changed_elements():
    body = """
        %start = OpAccessChain %to_Pair %a_pairs %n0
        %scalar = OpPtrAccessChain %to_float %start %one %n0 %one %n2
        OpStore %scalar %half"""
    annotations = "OpDecorate %to_Pair ArrayStride 64"
    module = assembled(body, preamble=VARIABLE_POINTERS, annotations=annotations)
    spvkit.run(module, *PASSES)
    assert not oracles.complaint(module, "vulkan1.1")
    expected = bytearray(layouts.BUFFERS[0])
    struct.pack_into("<f", expected, 464 + 64 + 2 * 8 + 4, 0.5)
    assert layouts.execute(module)[0] == expected


@pytest.mark.parametrize("sides", ["%a_tight %a_aligned", "%a_aligned %a_tight"])
def test_a_choice_between_layouts_becomes_a_branch_and_other_choices_stay(sides):
    body = f"""
        %either = OpSelect %to_vec3 %yes {sides}
        OpCopyMemory %either %b_aligned
        %scalar = OpSelect %to_float %yes %a_first %b_first
        OpStore %scalar %half"""
    module = layouts.rewrite(assembled(body, preamble=VARIABLE_POINTERS))
    chosen = [one.type.element for one in module.find("OpSelect") if one.type.kind == "Pointer"]
    assert [type.kind for type in chosen] == ["Float"]


@pytest.mark.parametrize("name", [PASSES[0], "direct-variable-access:only-illegal=true"])
def test_a_function_returns_a_pointer_into_matrices_of_two_layouts(name):
    body = """
        %source = OpFunctionCall %to_vec3 %second %b_wide
        %target = OpFunctionCall %to_vec3 %second %a_rows
        OpCopyMemory %target %source"""
    functions = """
        %second = OpFunction %to_vec3 None %picking
        %matrix = OpFunctionParameter %to_mat
        %start = OpLabel
        %column = OpAccessChain %to_vec3 %matrix %n1
        OpReturnValue %column
        OpFunctionEnd"""
    declarations = "%picking = OpTypeFunction %to_vec3 %to_mat"
    module = assembled(body, functions, declarations=declarations, preamble=VARIABLE_POINTERS)
    spvkit.run(module, name)
    expected = bytearray(layouts.BUFFERS[0])
    for row in range(3):
        expected[16 * row + 4 : 16 * row + 8] = layouts.BUFFERS[1][80 + 4 * row : 84 + 4 * row]
    assert layouts.execute(layouts.rewrite(module))[0] == expected


def test_no_pointer_steps_from_an_element_that_became_a_member():
    body = """
        %start = OpAccessChain %stepping %a_floats %n2
        %next = OpPtrAccessChain %stepping %start %one
        OpStore %next %half"""
    module = assembled(
        body,
        preamble=VARIABLE_POINTERS,
        annotations="OpDecorate %stepping ArrayStride 16",
        declarations="%stepping = OpTypePointer StorageBuffer %float",
    )
    assert not layouts.rewrite(module).find("OpPtrAccessChain")


def test_pointers_of_different_layouts_are_compared():
    body = """
        %equal = OpPtrEqual %bool %a_tight %a_aligned
        %number = OpSelect %uint %equal %n7 %n8
        OpStore %to_one %number"""
    module = assembled(body, preamble=VARIABLE_POINTERS, env="vulkan1.2")
    layouts.rewrite(module, env="vulkan1.2")
