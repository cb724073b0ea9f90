"""The layout passes on assembly: the stated cases, and what GLSL cannot produce."""

import struct

import pytest

import spvkit
from support import cases, layouts, oracles, webgpu
from support.layouts import PASSES
from support.promises import refusal

COUNTING = struct.pack("<64f", *range(64))
STATED = {
    "array-stride": 4,
    "matrix-stride": 4,
    "matrix-stride-in-array": 12,
    "misaligned-vector": 3,
    "row-major-dynamic-index": 8,
    "row-major-non-square": 5,
}


def floats(data):
    return list(struct.unpack(f"<{len(data) // 4}f", data))


def results(name, buffers):
    """What Vulkan gives after the passes, which must be what wgpu gives from both forms."""
    module = layouts.rewrite(
        cases.load(f"layout/{name}"), run=lambda m: layouts.execute(m, buffers)
    )
    found = layouts.execute(module, buffers)
    assert (
        webgpu.execute(module, buffers) == webgpu.execute(spvkit.to_wgsl(module), buffers) == found
    )
    return found


@pytest.mark.parametrize("name", STATED)
def test_a_stated_result(name):
    assert floats(results(name, {0: COUNTING, 1: bytes(4)})[1]) == [STATED[name]]


def test_a_uniform_mat2():
    assert floats(results("mat2-stride16", {0: bytes(4), 1: COUNTING})[0]) == [59]


def test_a_store_into_a_row_major_matrix():
    assert floats(results("row-major-store", {0: COUNTING})[0]) == [*range(9), 100, *range(10, 64)]


@pytest.mark.parametrize("column", [0, 1])
def test_columns_of_a_row_major_array(column):
    expected = list(range(64))
    expected[column : column + 6 : 2] = expected[column + 6 : column + 12 : 2]
    expected[10 + column] = -1
    found = results("row-major-array", {0: struct.pack("<I", column), 1: COUNTING})
    assert floats(found[1]) == expected


def assembled(body, functions="", *, annotations="", declarations="", preamble="", env="vulkan1.1"):
    """A shader with buffers `%a` and `%b` of one type, and `%one`, a 1 from a buffer."""
    numbers = "\n".join(f"%n{n} = OpConstant %uint {n}" for n in (*range(9), 20))
    members = {"rows": "mat", "wide": "mat", "plain": "mat", "floats": "Floats", "pairs": "Pairs"}
    members |= {"first": "float", "tight": "vec3", "aligned": "vec3"}
    pointers = "\n".join(
        f"%to_{name} = OpTypePointer StorageBuffer %{name}"
        for name in ("Data", "Pair", "uint", *dict.fromkeys(members.values()))
    )
    offsets = "\n".join(
        f"OpMemberDecorate %Data {member} Offset {offset}"
        for member, offset in enumerate((0, 48, 112, 144, 464, 592, 596, 608))
    )
    interface = "%a %b %at" * (env != "vulkan1.1")
    text = f"""
        OpCapability Shader
        {preamble}
        %glsl = OpExtInstImport "GLSL.std.450"
        OpMemoryModel Logical {"Vulkan" if "VulkanMemoryModel" in preamble else "GLSL450"}
        OpEntryPoint GLCompute %main "main" {interface}
        OpExecutionMode %main LocalSize 1 1 1
        {annotations}
        {offsets}
        OpMemberDecorate %Data 0 RowMajor
        OpMemberDecorate %Data 0 MatrixStride 16
        OpMemberDecorate %Data 1 ColMajor
        OpMemberDecorate %Data 1 MatrixStride 32
        OpMemberDecorate %Data 2 ColMajor
        OpMemberDecorate %Data 2 MatrixStride 16
        OpMemberDecorate %Pair 0 Offset 0
        OpMemberDecorate %Pair 0 RowMajor
        OpMemberDecorate %Pair 0 MatrixStride 8
        OpMemberDecorate %Pair 1 Offset 36
        OpMemberDecorate %At 0 Offset 4
        OpDecorate %Floats ArrayStride 16
        OpDecorate %Pairs ArrayStride 64
        OpDecorate %Data Block
        OpDecorate %At Block
        OpDecorate %a DescriptorSet 0
        OpDecorate %a Binding 0
        OpDecorate %b DescriptorSet 0
        OpDecorate %b Binding 1
        OpDecorate %at DescriptorSet 0
        OpDecorate %at Binding {layouts.INDICES}
        %void = OpTypeVoid
        %bool = OpTypeBool
        %uint = OpTypeInt 32 0
        %float = OpTypeFloat 32
        %vec3 = OpTypeVector %float 3
        %mat = OpTypeMatrix %vec3 2
        {numbers}
        %half = OpConstant %float 0.5
        %Floats = OpTypeArray %float %n20
        %Pair = OpTypeStruct %mat %float
        %Pairs = OpTypeArray %Pair %n2
        %Data = OpTypeStruct {" ".join(f"%{type}" for type in members.values())}
        %At = OpTypeStruct %uint
        %to_At = OpTypePointer StorageBuffer %At
        {pointers}
        %a = OpVariable %to_Data StorageBuffer
        %b = OpVariable %to_Data StorageBuffer
        %at = OpVariable %to_At StorageBuffer
        %signature = OpTypeFunction %void
        {declarations}
        %main = OpFunction %void None %signature
        %entry = OpLabel
        %to_one = OpAccessChain %to_uint %at %n0
        %one = OpLoad %uint %to_one
        %yes = OpIEqual %bool %one %n1
    """
    for number, (name, type) in enumerate(members.items()):
        text += "".join(f"%{v}_{name} = OpAccessChain %to_{type} %{v} %n{number}\n" for v in "ab")
    module = spvkit.assemble(f"{text}{body}\nOpReturn\nOpFunctionEnd\n{functions}", env=env)
    module.prune(*module.find("OpAccessChain"))
    return spvkit.load(bytes(module))


VARIABLE_POINTERS = "OpCapability VariablePointers"


@pytest.mark.parametrize("env", ["vulkan1.1", "vulkan1.2"])
def test_whole_copies_write_no_padding(env):
    module = layouts.rewrite(assembled("OpCopyMemory %a %b", env=env), env=env)
    found = layouts.execute(module)[0]
    assert found[144:160] == layouts.BUFFERS[1][144:148] + layouts.BUFFERS[0][148:160]


@pytest.mark.parametrize("between", ["", "OpStore %third %half"])
def test_a_copy_takes_what_was_there_when_it_was_loaded(between):
    body = f"""
        %third = OpAccessChain %to_float %b_floats %n2
        %all = OpLoad %Floats %b_floats
        {between}
        OpStore %a_floats %all"""
    layouts.rewrite(assembled(body))


def test_whole_values_with_natural_parts_leave_local_variables_plain():
    module = block(
        "%Items",
        ["0 Offset 0"],
        """%all = OpLoad %Data %data
        %new = OpCompositeInsert %Data %n %all 0 3 0 1
        OpStore %data %new""",
        declarations="""
            %Natural = OpTypeArray %uint %n2
            %Item = OpTypeStruct %Natural %mat2
            %Items = OpTypeArray %Item %n6""",
        head="""
            OpDecorate %Natural ArrayStride 4
            OpDecorate %Items ArrayStride 40
            OpMemberDecorate %Item 0 Offset 0
            OpMemberDecorate %Item 1 Offset 8
            OpMemberDecorate %Item 1 ColMajor
            OpMemberDecorate %Item 1 MatrixStride 16""",
        env="vulkan1.2",
    )
    assert layouts.rewrite(module, env="vulkan1.2", run=with_index_one).find("OpCopyLogical")


def test_copies_between_layouts_and_chains_of_chains():
    body = """
        OpCopyMemory %a_rows %b_wide
        OpCopyMemory %a_plain %b_rows
        OpCopyMemory %a_aligned %b_tight
        %same = OpCopyObject %to_Pairs %a_pairs
        %pair = OpInBoundsAccessChain %to_Pair %same %one
        %matrix = OpAccessChain %to_mat %pair %n0
        %column = OpAccessChain %to_vec3 %matrix %one
        %again = OpAccessChain %to_vec3 %column
        %copy = OpCopyObject %to_vec3 %again
        OpCopyMemory %copy %a_tight
        %scalar = OpAccessChain %to_float %copy %one
        OpStore %scalar %half"""
    layouts.rewrite(assembled(body))


def test_laid_out_values_in_constants_phis_selects_calls_and_variables():
    declarations = """
        %open = OpSpecConstant %float 3
        %column = OpSpecConstantComposite %vec3 %open %half %open
        %matrix = OpSpecConstantComposite %mat %column %column
        %special = OpSpecConstantComposite %Pair %matrix %open
        %no_matrix = OpConstantNull %mat
        %constant = OpConstantComposite %Pair %no_matrix %half
        %null = OpConstantNull %Pairs
        %private_Pairs = OpTypePointer Private %Pairs
        %private = OpVariable %private_Pairs Private %null
        %passing = OpTypeFunction %Pair %Pair"""
    body = """
        %loaded = OpLoad %Pairs %b_pairs
        %second = OpCompositeExtract %Pair %loaded 1
        OpSelectionMerge %merge None
        OpBranchConditional %yes %then %merge
        %then = OpLabel
        %passed = OpFunctionCall %Pair %pass %second
        OpBranch %merge
        %merge = OpLabel
        %joined = OpPhi %Pair %passed %then %constant %entry
        %chosen = OpSelect %Pair %yes %special %joined
        %built = OpCompositeConstruct %Pairs %joined %chosen
        %changed = OpCompositeInsert %Pairs %half %built 0 0 1 2
        %old = OpLoad %Pairs %private
        OpStore %b_pairs %old
        OpStore %private %changed
        OpCopyMemory %a_pairs %private"""
    functions = """
        %pass = OpFunction %Pair None %passing
        %given = OpFunctionParameter %Pair
        %start = OpLabel
        OpReturnValue %given
        OpFunctionEnd"""
    env = "vulkan1.1spv1.4"
    layouts.rewrite(assembled(body, functions, declarations=declarations, env=env), env=env)


def test_memory_operands_survive_and_stay_true():
    body = """
        %value = OpLoad %Pairs %b_pairs Volatile|Aligned 16
        OpStore %a_pairs %value Nontemporal
        OpCopyMemory %a_tight %b_tight MakePointerAvailable|NonPrivatePointer %n2
            MakePointerVisible|NonPrivatePointer %n2"""
    module = assembled(body, preamble="OpCapability VulkanMemoryModel", env="vulkan1.2")
    layouts.rewrite(module, env="vulkan1.2")
    loads = {load.operands[1:] for load in module.find("OpLoad")[1:]}
    assert {mask for mask, _ in loads} == {
        "Volatile|Aligned",
        "MakePointerVisible|NonPrivatePointer",
    }
    assert {n for mask, n in loads if "Aligned" in mask} == {4, 16}
    stores = {store.operands[2] for store in module.find("OpStore")}
    assert stores == {"Nontemporal", "MakePointerAvailable|NonPrivatePointer"}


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
    assert not layouts.complaint(module, "vulkan1.1")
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


def test_modf_into_a_row_major_column():
    body = """
        %column = OpAccessChain %to_vec3 %a_rows %one
        %value = OpLoad %vec3 %b_tight
        %fraction = OpExtInst %vec3 %glsl Modf %value %column
        OpStore %a_aligned %fraction"""
    layouts.rewrite(assembled(body))


def edited(name, *changes):
    text = cases.text(f"layout/{name}")
    text = "\n".join(" ".join(line.split()) for line in text.splitlines())
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    return spvkit.assemble(text, env="vulkan1.1")


def test_an_unknown_instruction_is_refused():
    module = edited("row-major-array", ("OpStore %to %col", "OpNop\n!0x0003fff0 %to %col"))
    assert refusal(module, *PASSES).code == "unknown-instruction"


def test_decoration_groups():
    group = """OpDecorate %group RowMajor
        OpDecorate %group MatrixStride 8
        %group = OpDecorationGroup
        OpGroupMemberDecorate %group %M 0"""
    old = "OpMemberDecorate %M 0 RowMajor\nOpMemberDecorate %M 0 MatrixStride 8"
    buffers = {0: struct.pack("<I", 1), 1: COUNTING}
    module = edited("row-major-array", (old, group))
    layouts.rewrite(module, run=lambda module: layouts.execute(module, buffers))
    assert "RowMajor" not in module.disassemble()


def block(
    members,
    decorations,
    body,
    storage_class="StorageBuffer",
    declarations="",
    head="",
    env="vulkan1.1",
):
    """A shader with `%data`, a block at binding 1, and the words of `cases.shader`."""
    lines = [f"OpMemberDecorate %Data {one}" for one in decorations]
    kind = "BufferBlock" if storage_class == "BufferBlock" else "Block"
    storage_class = storage_class.replace("BufferBlock", "Uniform")
    text = cases.shader(
        f"{body}\nOpReturn",
        annotations="\n".join(lines)
        + f"""\n{head}
            OpDecorate %Data {kind}
            OpDecorate %data DescriptorSet 0
            OpDecorate %data Binding 1""",
        declarations=f"""
            %float = OpTypeFloat 32
            %vec2 = OpTypeVector %float 2
            %mat2 = OpTypeMatrix %vec2 2
            {declarations}
            %Data = OpTypeStruct {members}
            %to_Data = OpTypePointer {storage_class} %Data
            %to_uint = OpTypePointer {storage_class} %uint
            %to_float = OpTypePointer {storage_class} %float
            %data = OpVariable %to_Data {storage_class}""",
    )
    interface = " %buffer %data" * (env != "vulkan1.1")
    return spvkit.assemble(text.replace('"main"', f'"main"{interface}'), env=env)


def with_index_one(module):
    return layouts.execute(module, {0: struct.pack("<2I", 1, 0), 1: layouts.filled(1, 256)})


@pytest.mark.parametrize("storage_class", ["StorageBuffer", "BufferBlock", "Uniform"])
def test_a_member_inside_the_padding_of_a_last_element(storage_class):
    body = """
        %element = OpAccessChain %to_uint %data %n0 %n
        %value = OpLoad %uint %element
        %whole = OpLoad %Data %data
        %after = OpCompositeExtract %uint %whole 1
        %sum = OpIAdd %uint %value %after
        OpStore %out %sum"""
    if storage_class != "Uniform":
        body += "\nOpStore %data %whole\n%old = OpAtomicIAdd %uint %element %n1 %n0 %n7"
    module = block(
        "%Spaced %uint",
        ["0 Offset 0", "1 Offset 48"],
        body,
        storage_class,
        "%Spaced = OpTypeArray %uint %n2",
        "OpDecorate %Spaced ArrayStride 32",
    )
    layouts.rewrite(module, run=with_index_one)


@pytest.mark.parametrize("storage_class", ["StorageBuffer", "Uniform"])
@pytest.mark.parametrize("name", PASSES[:2])
def test_a_member_inside_the_padding_of_a_last_row(storage_class, name):
    body = """
        %element = OpAccessChain %to_float %data %n0 %n %n0
        %value = OpLoad %float %element
        %bits = OpBitcast %uint %value
        OpStore %out %bits"""
    decorations = ["0 Offset 0", "0 RowMajor", "0 MatrixStride 16", "1 Offset 24"]
    module = block("%mat2 %uint", decorations, body, storage_class)
    assert not layouts.faults(layouts.rewrite(module, name, run=with_index_one))


def test_overlapping_members_are_refused():
    module = block(
        "%Spaced %uint",
        ["0 Offset 0", "1 Offset 8"],
        "",
        declarations="%Spaced = OpTypeArray %uint %n2",
        head="OpDecorate %Spaced ArrayStride 32",
    )
    assert refusal(module, *PASSES).code == "cannot-lay-out"


@pytest.mark.parametrize("length", [2, 9])
def test_a_whole_array_of_a_specialized_length(length):
    body = """
        %whole = OpLoad %Data %data
        %changed = OpCompositeInsert %Data %n %whole 0 1
        OpStore %data %changed"""
    module = block(
        "%Spaced",
        ["0 Offset 0"],
        body,
        declarations="%length = OpSpecConstant %uint 4\n%Spaced = OpTypeArray %uint %length",
        head="OpDecorate %Spaced ArrayStride 8\nOpDecorate %length SpecId 0",
    )
    buffers = {0: struct.pack("<2I", 1, 0), 1: layouts.filled(1, 256)}
    layouts.rewrite(module, run=lambda m: layouts.execute(m, buffers, specialization={0: length}))


def nested(depth, width):
    types = ["%S0 = OpTypeStruct %mat2"]
    head = [f"OpMemberDecorate %S0 0 {one}" for one in ("Offset 0", "RowMajor", "MatrixStride 8")]
    for level in range(depth):
        types.append(f"%S{level + 1} = OpTypeStruct {f'%S{level} ' * width}")
        head += [
            f"OpMemberDecorate %S{level + 1} {n} Offset {n * 16 * width**level}"
            for n in range(width)
        ]
    body = "%whole = OpLoad %Data %data\nOpStore %data %whole"
    return block(
        f"%S{depth}", ["0 Offset 0"], body, "StorageBuffer", "\n".join(types), "\n".join(head)
    )


def test_deep_and_exponential_types_are_rewritten_or_refused():
    assert not layouts.faults(layouts.rewrite(nested(95, 1), run=None))
    assert refusal(nested(2000, 1), *PASSES).code == "limit"
    assert refusal(nested(26, 2), *PASSES).code == "limit"


def test_a_stage_interface_keeps_its_block_and_offsets():
    module = spvkit.assemble(
        """
        OpCapability Shader
        OpCapability TransformFeedback
        OpMemoryModel Logical GLSL450
        OpEntryPoint Vertex %main "main" %out
        OpExecutionMode %main Xfb
        OpDecorate %Out Block
        OpDecorate %out Location 0
        OpDecorate %out XfbBuffer 0
        OpDecorate %out XfbStride 32
        OpMemberDecorate %Out 0 Offset 4
        OpMemberDecorate %Out 0 RowMajor
        OpMemberDecorate %Out 0 MatrixStride 16
        %void = OpTypeVoid
        %float = OpTypeFloat 32
        %vec2 = OpTypeVector %float 2
        %mat2 = OpTypeMatrix %vec2 2
        %Out = OpTypeStruct %mat2
        %to_Out = OpTypePointer Output %Out
        %out = OpVariable %to_Out Output
        %signature = OpTypeFunction %void
        %main = OpFunction %void None %signature
        %entry = OpLabel
        OpReturn
        OpFunctionEnd""",
        env="vulkan1.1",
    )
    spvkit.run(module, *PASSES)
    assert not layouts.complaint(module, "vulkan1.1")
    [interface] = [type for type in module.types if type.kind == "Struct"]
    assert (interface.decorations, interface.member_decorations) == (
        {"Block": ()},
        ({"Offset": (4,)},),
    )


def test_the_layout_of_a_type():
    [data] = [found.as_type() for found in assembled("").decorated("Block")][:1]
    rows, wide, _, spaced, pairs, _, tight, _ = data.layout.members
    assert data.layout.size == 620
    assert (rows.row_major, rows.matrix_stride, rows.stride, rows.size) == (True, 16, 4, 48)
    assert (rows.element.stride, wide.element.stride) == (16, 4)
    assert (wide.row_major, wide.offset, wide.stride, wide.size) == (False, 48, 32, 64)
    assert (spaced.stride, spaced.size, spaced.element.size) == (16, 320, 4)
    assert (pairs.element.size, pairs.element.members[1].offset) == (40, 36)
    assert (tight.offset, tight.size) == (596, 12)
    assert rows.type.layout.size is None


def test_the_webgpu_target_runs_the_passes():
    module = cases.load("layout/matrix-stride-in-array")
    spvkit.legalize(module, "webgpu")
    found = webgpu.execute(spvkit.to_wgsl(module), {0: COUNTING, 1: bytes(4)})
    assert floats(found[1]) == [STATED["matrix-stride-in-array"]]


def test_one_type_in_a_buffer_and_in_a_private_variable():
    declarations = """
        %private_Pairs = OpTypePointer Private %Pairs
        %private_vec3 = OpTypePointer Private %vec3
        %private = OpVariable %private_Pairs Private"""
    body = """
        OpCopyMemory %private %b_pairs
        %column = OpAccessChain %private_vec3 %private %one %n0 %one
        OpCopyMemory %column %a_tight
        OpCopyMemory %a_pairs %private"""
    layouts.rewrite(assembled(body, declarations=declarations))
