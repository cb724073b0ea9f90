"""Composites, memory, constants, barriers and discards after the webgpu target."""

import struct
from itertools import permutations

import pytest

import spvkit
from spvkit.passes import webgpu as passes
from spvkit.webgpu import Options
from support import cases, webgpu
from support.binaries import pack, unpack
from support.cases import compute
from support.oracles import glsl
from support.promises import refusal, rewrite
from support.webgpu_target import assert_same_everywhere, everywhere, legalized

FLOATS = struct.pack("<256f", *range(256))
BUFFER = "layout(binding = 0) buffer B { uint words[]; };"


def differences(module):
    return [found.code for found in spvkit.legalize(module.copy(), "webgpu").host.differences]


@pytest.mark.parametrize(
    ("name", "data", "result"),
    [
        ("copy-logical", FLOATS, 1),
        ("unordered-comparison", FLOATS[:1000] + pack([0x7FC00000] * 6), 1),
        ("switch-fallthrough-default", None, 111),
        ("atomic-struct-load", FLOATS, 3),
        ("atomic-compare-exchange", FLOATS, 0),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_case_gives_its_stated_result(name, data, result):
    env = "vulkan1.2" if name == "copy-logical" else "vulkan1.1"
    module = spvkit.assemble(cases.text(f"webgpu/{name}"), env=env)
    given = {1: struct.pack("<f", -1)} | ({0: data} if data else {})
    buffers = assert_same_everywhere(module, given)
    assert struct.unpack("<f", buffers[1]) == (result,)


@pytest.mark.parametrize("name", passes.__all__)
def test_a_pass_with_nothing_to_do_changes_nothing(name):
    module = compute("%sum = OpIAdd %uint %n %n1\nOpStore %out %sum")
    assert not rewrite(module, getattr(passes, name)()).changed


def test_structs_and_arrays_are_selected_and_copied():
    source = """
    struct Inner { vec2 v; uint list[3]; };
    struct Outer { Inner inner[2]; mat2 m; };
    layout(binding = 0) buffer B { Outer first, second, chosen; uint which; };
    void main() { Outer a = first, b = second; bool test = which > 0; chosen = test ? a : b; }
    """
    module = glsl(source, env="vulkan1.2")
    assert module.find("OpCopyLogical")
    assert module.find("OpSelect")
    for which in (0, 1):
        buffers = assert_same_everywhere(module, {0: FLOATS[:192] + pack([which, 0])})
        assert buffers[0][128:136] == FLOATS[64 * (1 - which) :][:8]


def test_copies_and_memory_operands():
    body = """
    %third = OpAccessChain %word_pointer %buffer %n0 %n2
    OpCopyMemory %out %in Aligned 4
    %value = OpLoad %uint %out Volatile|Aligned 4
    OpStore %third %value Aligned 4"""
    assert unpack(assert_same_everywhere(compute(body), {0: pack([7, 0, 0])})[0]) == [7, 7, 7]


def test_replicates_hints_and_undefined_values():
    body = """
    OpNop
    OpAssumeTrueKHR %big
    %expected = OpExpectKHR %uint %n %n1
    %copies = OpCompositeConstructReplicateEXT %triple %expected
    %unknown = OpUndef %triple
    %known = OpCompositeInsert %triple %n1 %unknown 2
    %a = OpCompositeExtract %uint %copies 2
    %b = OpCompositeExtract %uint %fives 1
    %c = OpCompositeExtract %uint %known 2
    %ab = OpIAdd %uint %a %b
    %abc = OpIAdd %uint %ab %c
    OpStore %out %abc"""
    module = compute(
        body,
        preamble="OpCapability ReplicatedCompositesEXT\nOpCapability ExpectAssumeKHR\n"
        'OpExtension "SPV_EXT_replicated_composites"\nOpExtension "SPV_KHR_expect_assume"',
        declarations="%triple = OpTypeArray %uint %n3\n"
        "%fives = OpConstantCompositeReplicateEXT %triple %n5",
    )
    for buffers in everywhere(legalized(module), {0: pack([7, 0])}).values():
        assert unpack(buffers[0]) == [7, 13]


def test_what_only_the_compiler_would_evaluate_is_no_error():
    source = f"""{BUFFER}
    layout(constant_id = 0) const uint DIVISOR = 0;
    layout(constant_id = 1) const uint PLACE = 9;
    const float INFINITY = 1.0 / 0.0;
    vec2 bounds = vec2(-INFINITY, INFINITY);
    void main() {{
        uint list[2] = uint[](words[0], 5);
        if (words[0] > 100) words[2] = words[1] / DIVISOR + list[PLACE] + (words[1] << 40);
        words[1] = floatBitsToUint(bounds[words[0]]);
        words[2] = floatBitsToUint(float[](1.0, -INFINITY)[words[0]]);
    }}"""
    buffers = assert_same_everywhere(glsl(source), {0: pack([1, 0, 0])})
    assert unpack(buffers[0]) == [1, 0x7F800000, 0xFF800000]


def test_an_infinite_initializer_is_stored_at_the_start():
    declarations = """
    %float = OpTypeFloat 32
    %infinity = OpConstant %float 0x1p+128
    %pointer = OpTypePointer Private %float
    %private = OpVariable %pointer Private %infinity"""
    body = "%value = OpLoad %float %private\n%bits = OpBitcast %uint %value\nOpStore %out %bits"
    module = compute(body, declarations=declarations)
    assert unpack(assert_same_everywhere(module, {0: bytes(8)})[0]) == [0, 0x7F800000]


def test_a_pointer_and_an_atomic_operand_leave_their_loop():
    body = """
    OpBranch %header
    %header = OpLabel
    %count = OpPhi %uint %n0 %entry %next %latch
    %cell = OpAccessChain %word_pointer %buffer %n0 %count
    %next = OpIAdd %uint %count %n1
    %more = OpULessThan %bool %count %n
    OpLoopMerge %after %latch None
    OpBranchConditional %more %latch %after
    %latch = OpLabel
    OpBranch %header
    %after = OpLabel
    %old = OpAtomicIAdd %uint %cell %n1 %n0 %next"""
    assert unpack(assert_same_everywhere(compute(body), {0: pack([2, 0, 5])})[0]) == [2, 0, 8]


def test_a_memory_barrier_joins_the_control_barrier():
    source = f"""{BUFFER}
    layout(local_size_x = 64) in;
    void main() {{
        uint lane = gl_LocalInvocationIndex;
        words[lane] = lane * lane;
        memoryBarrierBuffer();
        barrier();
        words[64 + lane] = words[63 - lane];
    }}"""
    module = glsl(source)
    buffers = assert_same_everywhere(module, {0: bytes(512)})
    assert unpack(buffers[0])[64] == 63 * 63
    assert spvkit.to_wgsl(legalized(module)).count("storageBarrier()") == 1
    assert differences(module) == []


def test_a_lone_memory_barrier_is_reported_and_waits_for_nobody():
    module = glsl(f"{BUFFER} void main() {{ if (words[0] > 0) memoryBarrier(); words[1] = 1; }}")
    assert "Barrier" not in spvkit.to_wgsl(legalized(module))
    assert differences(module) == ["memory-barrier"]


def test_a_barrier_that_orders_no_memory_still_waits():
    module = compute("OpControlBarrier %n2 %n2 %n0")
    assert "workgroupBarrier()" in spvkit.to_wgsl(legalized(module))


def test_a_subgroup_barrier_is_refused():
    found = refusal(compute("OpControlBarrier %n3 %n3 %n0"), passes.MergeBarriers())
    assert found.code == "webgpu-inexpressible"


@pytest.mark.parametrize("statement", ["demote", "terminateInvocation", "discard"])
def test_each_kind_of_discard_makes_a_pipeline(statement):
    source = f"""
    #extension GL_EXT_demote_to_helper_invocation : require
    #extension GL_EXT_terminate_invocation : require
    layout(location = 0) out vec4 color;
    float shade() {{ if (gl_FragCoord.y > 3) return 1; else {statement}; }}
    void main() {{ if (gl_FragCoord.x > 3) {statement}; color = dFdx(gl_FragCoord) * shade(); }}"""
    module = legalized(glsl(source, stage="frag"))
    text = spvkit.to_wgsl(module)
    assert text.count("discard;") == 2
    assert text.startswith("diagnostic(off, derivative_uniformity);")
    assert not webgpu.pipeline_complaint(module)
    assert not webgpu.pipeline_complaint(text)


def test_a_fused_multiply_add_needs_permission():
    body = """
    %x = OpConvertUToF %float %n
    %result = OpFmaKHR %float %x %x %x
    %word = OpConvertFToU %uint %result
    OpStore %out %word"""
    preamble = 'OpCapability FMAKHR\nOpExtension "SPV_KHR_fma"'
    module = compute(body, preamble=preamble, declarations="%float = OpTypeFloat 32")
    assert "approximate" in refusal(module, passes.UnfuseMultiplyAdd()).hint
    report = spvkit.legalize(module, "webgpu", options=Options(approximate=True))
    assert [found.code for found in report.host.differences] == ["unfused-fma"]
    assert unpack(webgpu.execute(module, {0: pack([3, 0])})[0]) == [3, 12]


def test_forms_are_judged_once_each():
    module = compute("%a = OpIAdd %uint %n %n\n%b = OpIAdd %uint %a %a\nOpStore %out %b None")
    forms = []
    found = module.find_where(
        lambda form: forms.append(form) or form.result == "u32", "OpIAdd", "OpStore"
    )
    assert forms == [
        ("OpIAdd", "u32", ("u32", "u32")),
        ("OpStore", "none", ("Pointer", "u32", "None")),
    ]
    assert tuple(instruction for instruction, _ in found) == module.find("OpIAdd")


@pytest.mark.parametrize(("type", "code"), [("int", "i"), ("uint", "I"), ("float", "f")])
def test_the_least_middle_and_greatest_of_three(type, code):
    module = glsl(f"""#extension GL_AMD_shader_trinary_minmax : require
    layout(local_size_x = 6) in;
    layout(binding = 0) buffer B {{ {type} rows[][3]; }};
    void main() {{
        {type} v[3] = rows[gl_LocalInvocationIndex];
        rows[gl_LocalInvocationIndex] = {type}[](
            min3(v[0], v[1], v[2]), mid3(v[0], v[1], v[2]), max3(v[0], v[1], v[2]));
    }}""")
    ordered = (1, 5, 2**32 - 7) if type == "uint" else (-7, 1, 5)
    given = b"".join(struct.pack(f"<3{code}", *row) for row in permutations(ordered))
    for where, buffers in everywhere(legalized(module), {0: given}).items():
        assert buffers[0] == struct.pack(f"<3{code}", *ordered) * 6, where


def test_two_imports_of_the_same_instructions():
    body = """%low = OpExtInst %uint %first UMax %n %n3
    %both = OpExtInst %uint %second UMin %low %n7
    OpStore %out %both"""
    imports = "\n".join(f'%{name} = OpExtInstImport "GLSL.std.450"' for name in ("first", "second"))
    buffers = assert_same_everywhere(compute(body, preamble=imports), {0: pack([1, 0])})
    assert unpack(buffers[0]) == [1, 3]


@pytest.mark.parametrize(
    ("source", "feature", "instruction"),
    [
        (
            """#extension GL_KHR_compute_shader_derivatives : require
            layout(local_size_x = 4, derivative_group_linearKHR) in;
            layout(binding = 0) buffer B { float x; };
            void main() { x = dFdx(x); }""",
            "DerivativeGroupLinear",
            "OpExecutionMode",
        ),
        (
            f"""#extension GL_AMD_gcn_shader : require
            {BUFFER} void main() {{ words[0] = uint(cubeFaceIndexAMD(vec3(words[1]))); }}""",
            "SPV_AMD_gcn_shader",
            "OpExtInst",
        ),
    ],
    ids=["capability", "extension"],
)
def test_a_refusal_names_the_feature_and_a_use(source, feature, instruction):
    with pytest.raises(spvkit.RefusalError, match=f"cannot express .*{feature}") as caught:
        spvkit.legalize(glsl(source, env="vulkan1.2"), "webgpu")
    assert instruction in caught.value.diagnostics[0].instruction
