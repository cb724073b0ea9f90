"""Casts of logical pointers, judged by what the bytes of the buffer become."""

import random
import struct

import pytest

import spvkit
from support import cases, oracles, promises, repairs, webgpu_target
from support.binaries import pack

PREAMBLE = "OpCapability Int8\nOpCapability Int64"
TYPES = """
%byte = OpTypeInt 8 0
%long = OpTypeInt 64 0
%int = OpTypeInt 32 1
%float = OpTypeFloat 32
%vec2 = OpTypeVector %float 2
%vec3 = OpTypeVector %float 3
%uvec4 = OpTypeVector %uint 4
%n12 = OpConstant %uint 12
%n16 = OpConstant %uint 16
%back = OpConstant %int -4
%row = OpTypeArray %uint %n3
%grid = OpTypeArray %row %n2
%five = OpTypeArray %uint %n5
%Halves = OpTypeStruct %row %row
%Nest = OpTypeStruct %grid %bool
%Odd = OpTypeStruct %vec3 %uint
%bytes = OpTypePointer StorageBuffer %byte
%to_int = OpTypePointer StorageBuffer %int
%to_long = OpTypePointer StorageBuffer %long
%to_float = OpTypePointer StorageBuffer %float
%to_uvec4 = OpTypePointer StorageBuffer %uvec4
%to_row = OpTypePointer StorageBuffer %row
%holder = OpTypePointer Function %bytes
%own_bytes = OpTypePointer Private %byte
%own_word = OpTypePointer Private %uint
%own_float = OpTypePointer Private %float
%own_grid = OpTypePointer Private %grid
%own_five = OpTypePointer Private %five
%own_halves = OpTypePointer Private %Halves
%own_nest = OpTypePointer Private %Nest
%own_odd = OpTypePointer Private %Odd
%low = OpConstantComposite %row %n1 %n2 %n3
%high = OpConstantComposite %row %n4 %n5 %n6
%rows = OpConstantComposite %grid %low %high
%both = OpConstantComposite %Halves %low %high
%last = OpConstantComposite %five %n6 %n7 %n8 %n9 %n10
%matrix = OpVariable %own_grid Private %rows
%list = OpVariable %own_five Private %last
%halves = OpVariable %own_halves Private %both
%nest = OpVariable %own_nest Private
%odd = OpVariable %own_odd Private
%takes_bytes = OpTypeFunction %void %bytes
%takes_word = OpTypeFunction %uint %own_word
"""


def shader(body, **parts):
    text = "\n".join(line.strip() for line in body.replace(";", "\n").splitlines())
    return cases.compute(text, preamble=PREAMBLE, declarations=TYPES, **parts)


def stepped(name, base, offset, type="%word_pointer", bytes="%bytes"):
    """Assembly for `%name = (type)((byte *)base + offset)`."""
    return f"""
    %{name}_raw = OpBitcast {bytes} {base}
    %{name}_moved = OpInBoundsPtrAccessChain {bytes} %{name}_raw {offset}
    %{name} = OpBitcast {type} %{name}_moved
    """


def own(name, base, offset):
    return stepped(name, base, offset, "%own_word", "%own_bytes")


def reads(pointer):
    return f"%got = OpLoad %uint {pointer}; OpStore %out %got"


def results(table):
    return [([n, 0], [n, value]) for n, value in table.items()]


@pytest.mark.parametrize(
    ("name", "after"), [("byte-offset", [0, 0, 7]), ("first-element", [7, 0, 0])]
)
def test_cases(name, after):
    module = cases.load(f"vulkan/pointer-cast-{name}")
    result = repairs.assert_computes(module, [([0, 0, 0], after)])
    assert result.capabilities == ("Shader",)
    assert not result.find("OpBitcast", "OpUDiv")
    assert webgpu_target.assert_same_everywhere(result, {0: pack([0, 0, 0])}) == {0: pack(after)}
    assert webgpu_target.on_vulkan(webgpu_target.legalized(module), {0: bytes(12)}) == {
        0: pack(after)
    }
    promises.rewrite(module, "resolve-pointer-casts")


def test_the_first_part_at_any_depth_needs_no_layout():
    body = "%p = OpBitcast %own_word %nest; OpStore %p %n;"
    body += "%q = OpAccessChain %own_word %nest %n0 %n0 %n0;" + reads("%q")
    repairs.assert_computes(shader(body), results({9: 9}), on_webgpu=False)


def test_a_cast_back_to_the_whole():
    body = "%p = OpBitcast %own_float %odd; %whole = OpBitcast %own_odd %p;"
    body += "%q = OpAccessChain %own_word %whole %n1; OpStore %q %n;"
    body += "%r = OpAccessChain %own_word %odd %n1;" + reads("%r")
    repairs.assert_computes(shader(body), results({9: 9}), on_webgpu=False)


@pytest.mark.parametrize(
    "offset",
    [
        "%at = OpIMul %uint %n4 %n",
        "%at = OpShiftLeftLogical %uint %n %n2",
        "%wide = OpUConvert %long %n; %at = OpShiftLeftLogical %long %wide %n2",
        "%more = OpIMul %uint %n %n12; %less = OpIMul %uint %n %n8; %at = OpISub %uint %more %less",
    ],
)
def test_an_index_times_the_stride_becomes_the_index(offset):
    module = shader(offset + stepped("p", "%out", "%at") + "OpStore %p %n7")
    result = repairs.assert_computes(module, [([2, 0, 0, 0], [2, 0, 0, 7])], on_webgpu=False)
    assert not result.find("OpUDiv", "OpIMul", "OpShiftLeftLogical", "OpUConvert")


def test_an_offset_from_memory_and_a_negative_one():
    body = stepped("p", "%buffer", "%n") + stepped("q", "%p", "%back") + reads("%q")
    repairs.assert_computes(shader(body), [([16, 0, 5, 6, 7], [16, 6, 5, 6, 7])])


def test_a_step_leaves_a_row_for_the_next():
    body = "%p = OpBitcast %own_word %matrix; %q = OpPtrAccessChain %own_word %p %n;" + reads("%q")
    repairs.assert_computes(shader(body), results({0: 1, 2: 3, 3: 4, 5: 6}))


def test_a_computed_offset_may_reach_another_member():
    """LLVM writes `s.b[i - 1]` with a constant that falls in `s.a`."""
    body = "%at = OpIMul %uint %n %n4" + own("p", "%halves", "%n8") + own("q", "%p", "%at")
    repairs.assert_computes(shader(body + reads("%q")), results({0: 3, 1: 4, 3: 6}))


def test_a_choice_between_variables_of_different_types():
    body = "%a = OpBitcast %own_word %matrix; %b = OpBitcast %own_word %list;"
    body += "%p = OpSelect %own_word %big %a %b" + own("q", "%p", "%n16") + reads("%q")
    repairs.assert_computes(shader(body), results({0: 10, 3: 5}))


def test_a_loop_over_bytes():
    body = """
    %start = OpBitcast %bytes %out
    %size = OpIMul %uint %n %n8
    %end = OpPtrAccessChain %bytes %start %size
    OpBranch %loop
    %loop = OpLabel
    %p = OpPhi %bytes %start %entry %next %loop
    %word = OpBitcast %word_pointer %p
    OpStore %word %n7
    %next = OpPtrAccessChain %bytes %p %n8
    %goes_on = OpPtrNotEqual %bool %next %end
    OpBranchConditional %goes_on %loop %done
    %done = OpLabel
    """
    module = shader(body, env="vulkan1.1spv1.4")
    repairs.assert_computes(module, [([2, 0, 0, 0, 0, 0], [2, 7, 0, 7, 0, 0])])


def test_bytes_are_passed_on_and_the_calls_stay():
    functions = f"""
    %outer = OpFunction %void None %takes_bytes
    %given = OpFunctionParameter %bytes
    %outer_entry = OpLabel
    %further = OpPtrAccessChain %bytes %given %n4
    %nested = OpFunctionCall %void %inner %further
    OpReturn
    OpFunctionEnd
    %inner = OpFunction %void None %takes_bytes
    %target = OpFunctionParameter %bytes
    %inner_entry = OpLabel
    {stepped("word", "%target", "%n4")}
    OpStore %word %n9
    OpReturn
    OpFunctionEnd
    """
    body = "%all = OpBitcast %bytes %buffer; %one = OpFunctionCall %void %outer %all;"
    body += "%some = OpPtrAccessChain %bytes %all %n; %two = OpFunctionCall %void %outer %some"
    runs = [([8, 0, 0, 0, 0], [8, 0, 9, 0, 9])]
    result = repairs.assert_computes(shader(body, functions=functions), runs)
    assert len(result.find("OpFunctionCall")) == 4


def test_a_callee_steps_from_the_element_that_it_is_given():
    functions = f"""
    %peek = OpFunction %uint None %takes_word
    %element = OpFunctionParameter %own_word
    %peek_entry = OpLabel
    {own("neighbour", "%element", "%n8")}
    %seen = OpLoad %uint %neighbour
    OpReturnValue %seen
    OpFunctionEnd
    """
    body = """
    %a = OpAccessChain %own_word %matrix %n0 %n; %x = OpFunctionCall %uint %peek %a
    %b = OpAccessChain %own_word %list %n; %y = OpFunctionCall %uint %peek %b
    %product = OpIMul %uint %x %y; OpStore %out %product
    """
    repairs.assert_computes(shader(body, functions=functions), results({0: 3 * 8, 2: 5 * 10}))


def test_a_pointer_that_is_kept_in_a_local():
    body = "%raw = OpBitcast %bytes %out; OpStore %kept %raw; %old = OpLoad %bytes %kept"
    body += stepped("p", "%old", "%n") + "OpStore %p %n7"
    module = shader(body, variables="%kept = OpVariable %holder Function")
    repairs.assert_computes(module, [([4, 0, 0], [4, 0, 7])], on_webgpu=False)


def test_a_long_chain_of_steps_stays_in_proportion():
    body = "%p0 = OpCopyObject %word_pointer %out"
    for n in range(100):
        body += f"; %step{n} = OpBitwiseAnd %uint %n %n4" + stepped(
            f"p{n + 1}", f"%p{n}", f"%step{n}"
        )
        body += f"OpStore %p{n + 1} %n7"
    module = shader(body)
    runs = [([4, 0, *[0] * 100], [4, 0, *[7] * 100])]
    result = repairs.assert_computes(module, runs, on_webgpu=False)
    assert len(result.instructions) < 3 * len(module.instructions)


def test_other_types_of_the_same_size():
    body = """
    %f = OpBitcast %to_float %in; %x = OpLoad %float %f; %y = OpFAdd %float %x %x; OpStore %f %y
    %i = OpBitcast %to_int %out; %old = OpAtomicSMin %int %i %n1 %n0 %back
    """
    one, two = struct.unpack("2I", struct.pack("2f", 1, 2))
    repairs.assert_computes(shader(body), [([one, 5], [two, 2**32 - 4])])


def test_wider_and_narrower_values():
    body = stepped("wide", "%in", "%n8", "%to_long") + stepped("row_of", "%in", "%n4", "%to_row")
    body += """
    %v = OpBitcast %to_uvec4 %in; %all = OpLoad %uvec4 %v
    %turned = OpVectorShuffle %uvec4 %all %all 3 2 1 0; OpStore %v %turned Aligned 16
    %pair = OpLoad %long %wide; %shifted = OpShiftLeftLogical %long %pair %n4
    OpStore %wide %shifted
    %raw = OpBitcast %bytes %in; %at = OpPtrAccessChain %bytes %raw %n; %b = OpLoad %byte %at
    %small = OpUConvert %uint %b; %cell = OpAccessChain %word_pointer %row_of %n0
    OpStore %cell %small
    """
    runs = [([2, 0xF0000001, 3, 0xAABBCCDD], [0xAABBCCDD, 0xBB, 0x10, 0x2F])]
    repairs.assert_computes(shader(body), runs)


@pytest.mark.parametrize("size", [8, 12])
def test_a_sized_copy(size):
    body = "%to = OpBitcast %bytes %out; %from = OpBitcast %own_bytes %matrix;"
    module = shader(f"{body} OpCopyMemorySized %to %from %n{size}")
    after = [0, 1, 2, 3 * (size == 12)]
    repairs.assert_computes(module, [([0, 0, 0, 0], after)], on_webgpu=False)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (stepped("p", "%in", "%n2") + reads("%p"), "not a multiple"),
        (own("p", "%list", "%back") + reads("%p"), "outside"),
        (own("p", "%odd", "%n12") + reads("%p"), "no layout"),
        ("%p = OpBitcast %bytes %in; %b = OpUConvert %byte %n; OpStore %p %b", "only some"),
        ("%p = OpBitcast %bytes %in; OpCopyMemorySized %p %p %n", "not a positive constant"),
    ],
)
def test_what_has_no_sure_meaning_is_refused(body, reason):
    cause = repairs.refusal(shader(body))
    assert cause.code == "pointer-cast"
    assert reason in cause.message
    assert cause.hint


class RandomBuffer:
    """A buffer of nested types without padding, so that word N is at byte 4N."""

    def __init__(self, seed):
        self.random, self.types, self.annotations = random.Random(seed), [], []
        self.type, self.size, self.paths = self.struct(3)

    def any(self, depth):
        kinds = [self.struct, self.array, self.array] if depth else []
        return self.random.choice([*kinds, self.leaf])(depth - 1)

    def leaf(self, _):
        name = self.random.choice(["%uint", "%int", "%float", "%vec2"])
        if name == "%vec2":
            return name, 2, [((0,), "%float"), ((1,), "%float")]
        return name, 1, [((), name)]

    def declare(self, text):
        self.types.append(f"%t{len(self.types)} = {text}")
        return f"%t{len(self.types) - 1}"

    def array(self, depth):
        (element, size, paths), count = self.any(depth), self.random.randint(1, 3)
        name = self.declare(f"OpTypeArray {element} %n{count}")
        self.annotations.append(f"OpDecorate {name} ArrayStride {4 * size}")
        return name, size * count, [((n, *at), leaf) for n in range(count) for at, leaf in paths]

    def struct(self, depth):
        members = [self.any(depth) for _ in range(self.random.randint(1, 3))]
        name, total, paths = self.declare(f"OpTypeStruct {' '.join(m[0] for m in members)}"), 0, []
        for index, (_, size, inner) in enumerate(members):
            self.annotations.append(f"OpMemberDecorate {name} {index} Offset {4 * total}")
            paths += [((index, *at), leaf) for at, leaf in inner]
            total += size
        return name, total, paths


@pytest.mark.parametrize("seed", range(10))
def test_random_layouts(seed):
    """A word is copied from a computed offset, to a constant one from some other word."""
    buffer = RandomBuffer(seed)
    start, target = (buffer.random.randrange(buffer.size) for _ in range(2))
    (path, leaf), scale = buffer.paths[start], buffer.random.choice([1, 2, 3])
    first = buffer.random.randrange(min(buffer.size, 3))
    declarations = f"""{TYPES}
    {chr(10).join(buffer.types)}
    %to_data = OpTypePointer StorageBuffer {buffer.type}
    %to_leaf = OpTypePointer StorageBuffer {leaf}
    %data = OpVariable %to_data StorageBuffer
    %gap = OpConstant %int {4 * (target - start)}
    %first = OpConstant %int {4 * first}
    %scale = OpConstant %uint {4 * scale}
    """
    annotations = [f"OpDecorate {buffer.type} Block", *buffer.annotations]
    annotations += ["OpDecorate %data DescriptorSet 0", "OpDecorate %data Binding 1"]
    body = f"""
    %scaled = OpIMul %uint %n %scale
    %at = OpIAdd %uint %scaled %first
    %near = OpAccessChain %to_leaf %data {" ".join(f"%n{index}" for index in path)}
    {stepped("from", "%data", "%at")}
    {stepped("to", "%near", "%gap")}
    OpCopyMemory %to %from
    """
    module = cases.compute(
        body, preamble=PREAMBLE, annotations="\n".join(annotations), declarations=declarations
    )
    spvkit.legalize(module)
    assert not oracles.complaint(module, flags=["--scalar-block-layout"])
    words = [0x40000000 + index for index in range(buffer.size)]
    sources = range(first, buffer.size, scale)
    for n in {0, len(sources) // 2, len(sources) - 1}:
        expected = words.copy()
        expected[target] = words[sources[n]]
        assert oracles.execute_buffers(module, {0: pack([n, 0]), 1: pack(words)})[1] == pack(
            expected
        )


def test_a_computed_offset_from_the_first_word_reaches_the_whole_variable():
    first = "%first = OpAccessChain %own_word %halves %n0 %n0; %offset = OpIMul %uint %n %n4;"
    module = shader(first + own("p", "%first", "%offset") + reads("%p"))
    repairs.assert_computes(module, results({1: 2, 4: 5}))


@pytest.mark.parametrize("is_passed", [False, True])
def test_an_index_follows_a_constant_offset_into_the_next_array(is_passed):
    types = """
    %Three = OpTypeStruct %uint %row %row
    %own_three = OpTypePointer Private %Three
    %all = OpConstantComposite %Three %n0 %low %high
    %three = OpVariable %own_three Private %all
    %indexes = OpTypeFunction %uint %own_word %uint"""
    function = """
    %index = OpFunction %uint None %indexes
    %base = OpFunctionParameter %own_word
    %i = OpFunctionParameter %uint
    %start = OpLabel
    %element = OpPtrAccessChain %own_word %base %i
    %value = OpLoad %uint %element
    OpReturnValue %value
    OpFunctionEnd"""
    body = "%first = OpAccessChain %own_word %three %n1 %n0" + own("next", "%first", "%n12")
    if is_passed:
        body += "%got = OpFunctionCall %uint %index %next %n\nOpStore %out %got"
    else:
        body += "%p = OpPtrAccessChain %own_word %next %n\n" + reads("%p").replace(";", "\n")
    module = cases.compute(
        body, preamble=PREAMBLE, declarations=TYPES + types, functions=function * is_passed
    )
    repairs.assert_computes(module, results({0: 4, 1: 5}))
