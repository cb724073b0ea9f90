"""Subgroups: in Chromium as standard WGSL, and in wgpu as its own WGSL and as SPIR-V."""

import re
from functools import partial

import numpy as np
import pytest

import spvkit
from spvkit import _native
from spvkit.webgpu import Options
from support import cases, chromium, oracles, webgpu
from support.binaries import pack, unpack
from support.subgroups import EXTENSIONS, UNDEFINED, assert_matches, kernel, translations
from support.webgpu_target import direct_wgsl

BUFFER = "layout(binding = 0) buffer B { uint words[]; };"
OPERATIONS = {
    "Add": (np.add, {"u": 0, "f": 0.0}),
    "Mul": (np.multiply, {"i": 1}),
    "Min": (np.minimum, {"u": 2**32 - 1, "i": 2**31 - 1, "f": np.inf}),
    "Max": (np.maximum, {"u": 0, "i": -(2**31), "f": -np.inf}),
    "And": (np.bitwise_and, {"i": -1, "b": True}),
    "Or": (np.bitwise_or, {"u": 0, "b": False}),
    "Xor": (np.bitwise_xor, {"u": 0, "b": False}),
}
TAKEN = {
    "": lambda s: s.lanes >= 0,
    "Inclusive": lambda s: s.lanes <= s.lane,
    "Exclusive": lambda s: s.lanes < s.lane,
}


def reduced(operation, name, taken, s):
    function, identities = OPERATIONS[operation]
    values = s.values(name)[taken(s)]
    return function.reduce(values, dtype=values.dtype, initial=identities[name])


def cluster(size, s):
    return s.lanes // size == s.lane // size


def arithmetic(kinds, sizes):
    found = {}
    for operation, (_, identities) in OPERATIONS.items():
        for name in identities:
            model = partial(reduced, operation, name)
            for kind in kinds:
                found[f"subgroup{kind}{operation}({name})"] = partial(model, TAKEN[kind])
            for size in sizes:
                call = f"subgroupClustered{operation}({name}, {size})"
                found[call] = partial(model, partial(cluster, size))
    return found


def mask(lanes):
    return sum(1 << int(lane) for lane in lanes) % 2**32


def ballot(s):
    return s.lanes[s.values("b")]


def own_bits(s):
    """The lanes that `uvec4(u)` selects."""
    word = int(s.own("u"))
    return [lane for lane in range(s.size) if word >> lane % 32 & 1]


def all_equal(values):
    return len(set(values)) == 1


VECTORS = {
    "subgroupExclusiveMax(vec2(0, f)).y": partial(reduced, "Max", "f", TAKEN["Exclusive"]),
    "subgroupInclusiveAdd(uvec3(u)).z": partial(reduced, "Add", "u", TAKEN["Inclusive"]),
    "subgroupAnd(bvec2(false, b)).y": partial(reduced, "And", "b", TAKEN[""]),
    "subgroupClusteredOr(bvec3(b), 2).z": partial(reduced, "Or", "b", partial(cluster, 2)),
    "subgroupClusteredAdd(u, 1)": lambda s: s.own("u"),
    "subgroupMul(f)": lambda s: np.prod(s.values("f")),
    "subgroupAdd(1)": lambda s: s.lanes.size,
}
VOTES = {
    "subgroupElect()": lambda s: s.lane == s.lanes[0],
    "subgroupAll(b)": lambda s: s.values("b").all(),
    "subgroupAny(b)": lambda s: s.values("b").any(),
    "subgroupAllEqual(b)": lambda s: all_equal(s.values("b")),
    "subgroupAllEqual(ivec2(1, i & 2))": lambda s: all_equal(s.values("i") & 2),
    "subgroupAllEqual(f)": lambda s: all_equal(s.values("f")),
    # All invocations vote, though only some need the answer.
    "any(bvec2(b, subgroupAny(b)))": lambda s: s.values("b").any(),
    "(b && subgroupAdd(1) > 1)": lambda s: s.own("b") and ballot(s).size > 1,
}
BALLOTS = {
    "subgroupBallot(b).x": lambda s: mask(ballot(s)),
    "subgroupBallotBitCount(subgroupBallot(b))": lambda s: ballot(s).size,
    "subgroupBallotBitCount(uvec4(u))": lambda s: len(own_bits(s)),
    "subgroupBallotInclusiveBitCount(uvec4(u))": lambda s: sum(n <= s.lane for n in own_bits(s)),
    "subgroupBallotExclusiveBitCount(uvec4(u))": lambda s: sum(n < s.lane for n in own_bits(s)),
    "subgroupBallotFindLSB(uvec4(u - 1))": lambda s: min(own_bits(s)[1:], default=UNDEFINED),
    "subgroupBallotFindMSB(uvec4(u))": lambda s: max(own_bits(s)),
    "subgroupBallotBitExtract(uvec4(u), u % 4)": lambda s: s.own("u") % 4 in own_bits(s),
    "subgroupInverseBallot(uvec4(0x55555555))": lambda s: s.lane % 2 == 0,
    "gl_SubgroupEqMask.x": lambda s: mask(range(s.lane, s.lane + 1)),
    "gl_SubgroupGeMask.x": lambda s: mask(range(s.lane, s.size)),
    "gl_SubgroupGtMask.x": lambda s: mask(range(s.lane + 1, s.size)),
    "gl_SubgroupLeMask.x": lambda s: mask(range(s.lane + 1)),
    "gl_SubgroupLtMask.x": lambda s: mask(range(s.lane)),
    "gl_SubgroupGeMask.w": lambda s: mask(n - 96 for n in range(max(s.lane, 96), s.size)),
}
EXCHANGES = {
    "subgroupBroadcastFirst(f)": lambda s: s.values("f")[0],
    "subgroupBroadcastFirst(b)": lambda s: s.values("b")[0],
    "subgroupBroadcast(i, 2)": lambda s: s.read("i", 2),
    "subgroupBroadcast(bvec2(b), 1).y": lambda s: s.read("b", 1),
    "subgroupBroadcast(u, gl_SubgroupSize - 1)": lambda s: s.read("u", s.size - 1),
    "subgroupShuffle(u, u >> 30)": lambda s: s.read("u", s.own("u") >> 30),
    "subgroupShuffle(b, u >> 30)": lambda s: s.read("b", s.own("u") >> 30),
    "subgroupShuffleXor(vec2(f), 3).y": lambda s: s.read("f", s.lane ^ 3),
    "subgroupShuffleXor(u, u >> 30)": lambda s: s.read("u", s.lane ^ s.own("u") >> 30),
    "subgroupShuffleUp(u, 1)": lambda s: s.read("u", s.lane - 1),
    "subgroupShuffleUp(u, u >> 31)": lambda s: s.read("u", s.lane - int(s.own("u") >> 31)),
    "subgroupShuffleDown(u, 2)": lambda s: s.read("u", s.lane + 2),
    "subgroupShuffleDown(u, u >> 31)": lambda s: s.read("u", s.lane + int(s.own("u") >> 31)),
    "subgroupRotate(u, 3)": lambda s: s.read("u", (s.lane + 3) % s.size),
    "subgroupClusteredRotate(b, 1, 2)": lambda s: s.read("b", s.lane ^ 1),
    "subgroupQuadBroadcast(u, 3)": lambda s: s.read("u", s.lane | 3),
    "subgroupQuadBroadcast(u, gl_NumWorkGroups.y)": lambda s: s.read("u", s.lane & ~3 | 1),
    "subgroupQuadSwapHorizontal(u)": lambda s: s.read("u", s.lane ^ 1),
    "subgroupQuadSwapVertical(b)": lambda s: s.read("b", s.lane ^ 2),
    "subgroupQuadSwapDiagonal(f)": lambda s: s.read("f", s.lane ^ 3),
}
FAMILIES = {
    "scans": arithmetic(TAKEN, ()),
    "clusters": arithmetic((), (4,)) | VECTORS,
    "votes and ballots": VOTES | BALLOTS,
    "exchanges": EXCHANGES,
}


@pytest.mark.parametrize("family", FAMILIES)
def test_operations_match_the_model_when_only_some_invocations_run_them(family):
    for _, code in translations(kernel(FAMILIES[family], env="vulkan1.2")):
        assert_matches(code, FAMILIES[family])


def test_the_old_extensions_work_in_spirv_1_0():
    source = f"""#extension GL_ARB_shader_group_vote : require
    layout(local_size_x = 4) in; {BUFFER}
    void main() {{
        uint at = gl_LocalInvocationIndex, own = words[at];
        words[at] = uint(anyInvocationARB(own == 7)) + 2 * uint(allInvocationsARB(own > 5))
            + 4 * uint(allInvocationsEqualARB(own > 0));
    }}"""
    voting = oracles.glsl(source, env="vulkan1.0")
    body = """%lane = OpLoad %uint %index
    %odd = OpBitwiseAnd %uint %lane %n1
    %is_odd = OpIEqual %bool %odd %n1
    %ballot = OpSubgroupBallotKHR %v4 %is_odd
    %bits = OpCompositeExtract %uint %ballot 0
    %third = OpSubgroupReadInvocationKHR %uint %lane %n2
    %next = OpIAdd %uint %lane %n1
    %first = OpSubgroupFirstInvocationKHR %uint %next
    %sum = OpIAdd %uint %bits %third
    %all = OpIAdd %uint %sum %first
    OpStore %out %all
    OpReturn"""
    text = cases.shader(
        body,
        preamble='OpCapability SubgroupBallotKHR\nOpExtension "SPV_KHR_shader_ballot"\n'
        'OpExtension "SPV_KHR_storage_buffer_storage_class"',
        annotations="OpDecorate %index BuiltIn SubgroupLocalInvocationId",
        declarations="""%v4 = OpTypeVector %uint 4
        %to_index = OpTypePointer Input %uint
        %index = OpVariable %to_index Input""",
    )
    text = text.replace('"main"', '"main" %index', 1).replace("LocalSize 1", "LocalSize 4")
    for _, code in translations(voting):
        assert unpack(webgpu.execute(code, {0: pack([5, 6, 7, 8])})[0]) == [5] * 4
    for _, code in translations(spvkit.assemble(text, env="vulkan1.0")):
        assert unpack(webgpu.execute(code, {0: bytes(8)})[0])[1] == 0b1010 + 2 + 1


def test_an_opcode_says_whether_a_minimum_is_signed():
    expected = {
        "subgroupMin(u)": partial(reduced, "Min", "i", TAKEN[""]),
        "subgroupExclusiveMax(u)": partial(reduced, "Max", "i", TAKEN["Exclusive"]),
    }
    text = kernel(expected).disassemble().replace("UniformUM", "UniformSM")
    for _, code in translations(spvkit.assemble(text)):
        assert_matches(code, expected)


def test_narrow_numbers_keep_their_identities():
    def narrow(type, function, identity, s):
        values = s.values("u").astype(type)[s.lanes < s.lane]
        return function.reduce(values, dtype=type, initial=identity)

    expected = {
        "uint(subgroupExclusiveMin(uint8_t(u)))": partial(narrow, "u1", np.minimum, 255),
        "int(subgroupExclusiveMax(int16_t(u)))": partial(narrow, "i2", np.maximum, -(2**15)),
        "int(subgroupExclusiveAdd(int8_t(u)))": partial(narrow, "i1", np.add, 0),
        "float(subgroupClusteredMax(float16_t(f), 4))": FAMILIES["clusters"][
            "subgroupClusteredMax(f, 4)"
        ],
        "float(subgroupShuffleXor(f16vec2(f), 1).y)": lambda s: s.read("f", s.lane ^ 1),
    }
    names = [f"subgroup_extended_types_{one}" for one in ("int8", "int16", "float16")]
    declarations = "".join(
        f"#extension GL_EXT_shader_{name} : require\n"
        for name in (*names, "explicit_arithmetic_types")
    )
    module = kernel(expected, declarations=declarations)
    for _, code in translations(module, ["standard"], features=["subgroups"]):
        assert_matches(code, expected)
    for _, code in translations(module, ["wgpu"]):
        assert "f16" in code
        assert_matches(code, expected)


def test_wide_integers_carry_between_their_words():
    def high(taken, s):
        return sum(map(int, s.values("u")[taken(s)])) >> 32

    expected = {
        "uint(subgroupClusteredAdd(uint64_t(u), 4) >> 32)": partial(high, partial(cluster, 4)),
        "uint(subgroupInclusiveAdd(uint64_t(u)) >> 32)": partial(high, TAKEN["Inclusive"]),
        "uint(subgroupRotate(uint64_t(u) << 32, 1) >> 32)": lambda s: s.read(
            "u", (s.lane + 1) % s.size
        ),
        "uint(subgroupInclusiveMax(uint64_t(u) << 16) >> 16)": partial(
            reduced, "Max", "u", TAKEN["Inclusive"]
        ),
        "uint(subgroupClusteredMul(int64_t(i), 4))": partial(
            reduced, "Mul", "i", partial(cluster, 4)
        ),
        "uint(ballotARB(b))": BALLOTS["subgroupBallot(b).x"],
        "uint(gl_SubGroupLtMaskARB)": BALLOTS["gl_SubgroupLtMask.x"],
    }
    names = "EXT_shader_subgroup_extended_types_int64", "ARB_gpu_shader_int64", "ARB_shader_ballot"
    declarations = "".join(f"#extension GL_{name} : require\n" for name in names)
    for _, code in translations(kernel(expected, declarations=declarations)):
        assert_matches(code, expected)


def test_a_cluster_size_stays_overridable():
    expected = {"subgroupClusteredAdd(u, 2)": partial(reduced, "Add", "u", partial(cluster, 4))}
    text = kernel(
        expected, declarations="layout(constant_id = 5) const uint size = 2;"
    ).disassemble()
    # glslang takes only a literal.
    text = re.sub(r"(ClusteredReduce %\w+) %\w+", r"\1 %size", text)
    for _, code in translations(spvkit.assemble(text)):
        assert_matches(code, expected, constants={5: 4})


def test_what_is_built_holds_for_subgroups_wider_than_any_test_device_has():
    """A workgroup stands in for one subgroup. All run on, and the inactive give out rubbish."""
    size = 128
    expected = {
        "subgroupExclusiveXor(u)": partial(reduced, "Xor", "u", TAKEN["Exclusive"]),
        "subgroupInclusiveMin(u)": partial(reduced, "Min", "u", TAKEN["Inclusive"]),
        "subgroupClusteredAdd(u, 64)": partial(reduced, "Add", "u", partial(cluster, 64)),
        "subgroupBallotFindLSB(subgroupBallot(true))": lambda s: s.lanes[0],
        "subgroupBallotFindMSB(subgroupBallot(true))": lambda s: s.lanes[-1],
        "gl_SubgroupLtMask.y": lambda s: mask(range(s.lane - 32)),
        "subgroupRotate(u, 40)": lambda s: s.read("u", (s.lane + 40) % s.size),
        **{case: model for case, model in BALLOTS.items() if "(b)" not in case},
    }
    text = direct_wgsl(kernel(expected, f"local_size_x = {size}"), runtime="wgpu")
    values = {"subgroup_size": f"{size}u", "subgroup_id": "0u", "num_subgroups": "1u"}
    values["subgroup_invocation_id"] = "gl_LocalInvocationIndex"
    for built_in, value in values.items():
        parameter = re.search(rf"@builtin\({built_in}\) (\w+): u32,?", text)
        text = re.sub(rf"\b{parameter[1]}\b", value, text.replace(parameter[0], ""))
    text, count = re.subn(
        r"if u % 2u == 1u \{", "own = gl_LocalInvocationIndex; is_on = u % 2u == 1u; {", text
    )
    assert count == 1
    text += f"""var<private> own: u32; var<private> is_on: bool;
    var<workgroup> all_words: array<u32, {size}>;
    fn share(word: u32) {{ workgroupBarrier(); all_words[own] = word; workgroupBarrier(); }}
    fn subgroupShuffle(word: u32, lane: u32) -> u32 {{
        share(select(77u, word, is_on));
        return all_words[lane];
    }}
    fn subgroupBallot(vote: bool) -> vec4u {{
        share(u32(vote && is_on));
        var bits: vec4u;
        for (var at = 0u; at < {size}u; at++) {{ bits[at / 32u] |= all_words[at] << (at % 32u); }}
        return bits;
    }}"""
    assert_matches(text, expected, invocations=size, groups=4)


@pytest.mark.parametrize(
    ("size", "constants", "env"),
    [
        ("local_size_x = 4, local_size_y = 2, local_size_z = 4", None, "vulkan1.1"),
    ],
)
def test_a_workgroup_of_several_dimensions_keeps_its_positions(size, constants, env):
    expected = {
        "subgroupInclusiveOr(u)": partial(reduced, "Or", "u", TAKEN["Inclusive"]),
        "gl_LocalInvocationID == uvec3(index % 4, index / 4 % 2, index / 8 % 4)": lambda _: True,
        "gl_GlobalInvocationID - gl_LocalInvocationID == uvec3(index / 32 * 4, 0, 0)": lambda _: (
            True
        ),
    }
    for form, code in translations(kernel(expected, size, env=env)):
        assert_matches(code, expected, constants=None if form == "spirv" else constants)


def source_of(body, declarations=""):
    source = f"{EXTENSIONS}{declarations}\nlayout(local_size_x = 32) in; {BUFFER}"
    return f"{source} void main() {{ uint at = gl_LocalInvocationIndex; {body} }}"


def compute(body, declarations=""):
    return oracles.glsl(source_of(body, declarations))


def test_a_barrier_that_only_some_subgroups_reach():
    body = """uint first = subgroupBroadcastFirst(at), own = at;
    // Each subgroup makes another number of turns, and the first makes none.
    for (uint turn = 0; turn < first / 8; turn++) {
        cells[at] = own; subgroupBarrier();
        own = cells[at ^ 1] + subgroupAdd(1) / gl_SubgroupSize; subgroupBarrier();
    }
    words[at] = own + 1000 * (first / 8);"""
    module = compute(body, "shared uint cells[32];")
    for _, code in translations(module, ["standard", "wgpu"]):
        found = np.array(unpack(webgpu.execute(code, {0: bytes(128)})[0]))
        turns = found // 1000
        assert turns.any()
        assert [*found % 1000] == [*(np.arange(32) ^ turns % 2) + turns]
    with pytest.raises(spvkit.RefusalError) as caught:
        spvkit.legalize(module, "webgpu")
    assert caught.value.diagnostics[0].code == "webgpu-wgsl-only"


def test_an_operand_that_a_loop_made():
    body = """uint sum = 0;
    for (uint turn = 0; turn < words[at]; turn++) sum += words[at + 32];
    words[at] = subgroupAdd(sum) / gl_SubgroupSize;"""
    source = f"#version 460\n{source_of(body)}"
    for _, code in translations(oracles.glslc(source, "-O")):
        assert unpack(webgpu.execute(code, {0: pack([3] * 64)})[0])[:32] == [9] * 32


def test_entry_points_each_have_their_own_built_ins():
    text = cases.shader(
        "%a = OpFunctionCall %uint %scan\nOpStore %out %a\nOpReturn",
        preamble="OpCapability GroupNonUniformArithmetic",
        annotations="OpExecutionMode %other OriginUpperLeft",
        functions=cases.function("other", "%b = OpFunctionCall %uint %scan")
        + """
        %scan = OpFunction %uint None %giving
        %start = OpLabel
        %most = OpGroupNonUniformUMax %uint %n3 InclusiveScan %n7
        OpReturnValue %most
        OpFunctionEnd""",
        declarations="%giving = OpTypeFunction %uint",
    ).replace("OpEntryPoint", 'OpEntryPoint Fragment %other "other"\nOpEntryPoint')
    for _, code in translations(spvkit.assemble(text, env="vulkan1.1")):
        assert not webgpu.pipeline_complaint(code)
        assert unpack(webgpu.execute(code, {0: bytes(8)})[0])[1] == 7


def test_a_quad_votes():
    body = "words[at] = uint(subgroupQuadAny(at == 5)) + 2 * uint(subgroupQuadAll(at > 2));"
    source = source_of(body, "#extension GL_EXT_shader_quad_control : require")
    for _, code in translations(oracles.glsl(source, env="vulkan1.3")):
        assert unpack(webgpu.execute(code, {0: bytes(128)})[0]) == [0] * 4 + [3] * 4 + [2] * 24


def test_a_loop_that_one_lane_leaves_at_a_time():
    body = """uint before = 0;
    while (true) { if (subgroupElect()) break; before++; }
    words[at] = before - gl_SubgroupInvocationID + 1;"""
    for _, code in translations(compute(body)):
        assert unpack(webgpu.execute(code, {0: bytes(128)})[0]) == [1] * 32


@pytest.mark.parametrize(
    ("value", "is_uniform"),
    [
        ("gl_SubgroupSize", True),
        ("gl_NumSubgroups", True),
        ("gl_SubgroupID", False),
        ("gl_SubgroupInvocationID", False),
        ("subgroupAdd(1)", False),
        ("subgroupBroadcastFirst(at)", False),
    ],
)
def test_uniformity_is_judged_as_in_chromium(value, is_uniform):
    module = compute(f"if ({value} > 1) barrier();")
    assert not chromium.complaint(direct_wgsl(module))
    raw = _native.write_wgsl(module._handle, skip_uniformity_repair=True)
    assert raw.is_uniform == is_uniform == (chromium.complaint(raw.text) is None)


def test_lanes_out_of_range_compile():
    body = """if (words[0] == 9) words[1] = subgroupShuffle(at, 128) + subgroupBroadcast(at, 200)
        + subgroupShuffleXor(at, 256) + subgroupShuffleUp(at, ~0u) + subgroupShuffleDown(at, far)
        + subgroupQuadBroadcast(at, 4) + subgroupShuffle(at, far);"""
    for _, code in translations(compute(body, "layout(constant_id = 0) const uint far = 999;")):
        assert not webgpu.pipeline_complaint(code)


def test_a_discarded_fragment_takes_no_part():
    source = f"""{EXTENSIONS} layout(location = 0) out vec4 color;
    void main() {{
        uint column = uint(gl_FragCoord.x) % 2;
        if (column == 1) discard;
        uint seen = subgroupInclusiveMax(column) + subgroupOr(column);
        color = vec4(seen, gl_SubgroupEqMask != uvec4(0), 0, 1);
    }}"""
    for _, code in translations(oracles.glsl(source, "frag")):
        pixels, _ = webgpu.draw(code, {}, (4, 4))
        assert (pixels[:, ::2] == [0, 1, 0, 1]).all()


def test_each_runtime_gets_its_form_and_the_feature_is_reported():
    module = compute("if (subgroupElect()) words[0] = subgroupInclusiveAdd(at);")
    standard, wgpu = (direct_wgsl(module, runtime=one) for one in ("standard", "wgpu"))
    assert standard.startswith("enable subgroups;")
    assert "subgroupElect()" in standard
    assert not re.search("enable|diagnostic|subgroupElect", wgpu)
    assert not webgpu.complaint(direct_wgsl(module, minify=True))
    assert spvkit.legalize(module, "webgpu").host.features == ("subgroups",)
    assert not webgpu.pipeline_complaint(spvkit.to_wgsl(module))


def test_a_capability_alone_needs_no_feature():
    module = compute("gl_SubgroupSize; words[at] = 1; subgroupBarrier();")
    options = Options(features=[], wgsl_only=True)
    assert spvkit.legalize(module, "webgpu", options=options).host.features == ()
    assert "subgroup" not in spvkit.to_wgsl(module)


@pytest.mark.parametrize("value", ["subgroupAdd(at)", "gl_SubgroupSize", "gl_SubgroupLtMask.x"])
def test_a_device_without_the_feature_is_told_of_it(value):
    with pytest.raises(spvkit.RefusalError, match="the feature subgroups"):
        direct_wgsl(compute(f"words[at] = {value};"), features=["shader-f16"])


@pytest.mark.parametrize(
    ("stage", "body", "cause"),
    [
        ("vert", "gl_Position = subgroupAdd(vec4(1));", "subgroup operations in a vertex stage"),
        ("frag", "subgroupBarrier();", "a barrier for a subgroup in a fragment stage"),
        ("comp", "words[0] = subgroupPartitionNV(words[0]).x;", "partitioned subgroup operations"),
    ],
)
def test_what_has_no_form_is_refused_by_name(stage, body, cause):
    extension = "#extension GL_NV_shader_subgroup_partitioned : require\n"
    module = oracles.glsl(f"{EXTENSIONS}{extension}{BUFFER} void main() {{ {body} }}", stage)
    with pytest.raises(spvkit.RefusalError, match=cause):
        direct_wgsl(module)


def test_a_promise_of_reconvergence_is_a_difference():
    source = f"""{EXTENSIONS}#extension GL_EXT_maximal_reconvergence : require
    {BUFFER} void main() [[maximally_reconverges]] {{ words[0] = subgroupAdd(words[1]); }}"""
    host = spvkit.legalize(oracles.glsl(source), "webgpu").host
    assert [one.code for one in host.differences] == ["reconvergence"]
