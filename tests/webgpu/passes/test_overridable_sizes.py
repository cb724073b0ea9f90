"""Sizes that stay overrides in WGSL, against what Vulkan makes of the same specialization."""

import re

import numpy as np
import pytest
from click.testing import CliRunner

import spvkit
from spvkit.cli import main
from spvkit.passes import webgpu as passes
from spvkit.webgpu import Constant, Options
from support import oracles, webgpu
from support.binaries import pack, unpack
from support.oracles import glsl
from support.promises import rewrite

BUFFER = "layout(binding = 0) buffer B { uint words[]; };"
SIZED = f"""{BUFFER} layout(constant_id = 0) const uint N = 32; layout(local_size_x_id = 0) in;"""
REVERSE = f"""{SIZED} shared uint t[N];
    void main() {{ uint i = gl_LocalInvocationID.x;
        t[i] = words[i]; barrier(); words[i] = t[gl_WorkGroupSize.x - 1 - i] + 1000 * N; }}"""


def translate(module, **options):
    """Return the text and the report, having checked that a second run changes nothing."""
    result, options = module.copy(), Options(wgsl_only=True, **options)
    report = spvkit.legalize(result, "webgpu", options=options)
    text, before = spvkit.to_wgsl(result), bytes(result)
    oracles.assert_valid(result, "vulkan1.3")
    spvkit.legalize(result, "webgpu", options=options)
    assert bytes(result) == before
    return text, report


def assert_agrees(module, *settings, count=256, frozen=(), **options):
    text, report = translate(module, **options)
    assert {one.spec_id for one in report.host.constants if one.frozen} == set(frozen)
    words = list(range(1, count + 1))
    for values in settings:
        expected = oracles.execute(module, words, specialization=values)
        assert expected != words
        assert unpack(webgpu.execute(text, {0: pack(words)}, constants=values)[0]) == expected
    return text, report


@pytest.mark.parametrize("env", ["vulkan1.1", "vulkan1.3"])
def test_one_id_sizes_the_workgroup_and_its_array(env):
    module = oracles.glslang(f"#version 460\n{REVERSE}", env=env)
    assert bool(module.find("OpExecutionModeId")) == (env == "vulkan1.3")
    _, report = assert_agrees(module, {}, {0: 64}, {0: 5}, minify=env == "vulkan1.3")
    assert report.host.constants == (Constant(0, "N", 32, frozen=False),)
    [note] = report.host.differences
    assert note.message == (
        "set N (SpecId 0), or else it has several values: 32, 1 for the workgroup size"
    )


def test_a_given_value_is_the_default_of_all_and_sets_the_limits():
    text, report = translate(glsl(REVERSE), constants={"N": 512})
    assert "@id(0) override N: u32 = 512u;" in text
    assert report.host.constants == (Constant(0, "N", 512, frozen=False),)
    assert report.host.limits["maxComputeWorkgroupSizeX"] == 512
    assert not report.host.differences
    found = webgpu.execute(text, {0: pack([1, 2, 3])}, constants={0: 3})
    assert unpack(found[0]) == [3003, 3002, 3001]


def test_spirv_freezes_and_says_what_would_not():
    module = glsl(REVERSE)
    with pytest.warns(UserWarning, match="several-defaults"):
        assert "@id(0)" in spvkit.to_wgsl(module)
    report = spvkit.legalize(module, "webgpu", options=Options(constants={"0": 8}))
    assert report.host.constants == (Constant(0, "N", 8, frozen=True),)
    notes = [note for one in report for note in one.notes if note.code == "frozen-constant"]
    assert all("--emit wgsl" in note.hint for note in notes)
    assert "@workgroup_size(8)" in spvkit.to_wgsl(module)


@pytest.mark.parametrize(
    ("type", "first", "second", "value"),
    [("int", "-2", "3", -9), ("float", "2.0", "0.5", 7.0), ("bool", "true", "false", False)],
)
def test_constants_that_share_an_id_keep_their_defaults(type, first, second, value):
    source = f"""{BUFFER} layout(constant_id = 0) const {type} a = {first};
        layout(constant_id = 1) const {type} b = {second};
        void main() {{ words[0] = int(a) + 10; words[1] = int(b) + 10; }}"""
    module = glsl(source)
    for constant in module.decorated("SpecId"):
        constant.decorate("SpecId", 0)
    _, report = assert_agrees(module, {}, {0: value})
    assert len(report.host.constants) == 1
    assert ("2147483520" in report.host.differences[0].message) == (type != "bool")


def test_softmax():
    source = """layout(binding = 0) buffer B { float x[]; };
        layout(constant_id = 0) const uint BLOCK = 32; layout(local_size_x_id = 0) in;
        shared float partial[BLOCK];
        float reduce(float own, bool is_sum) { uint i = gl_LocalInvocationID.x;
            partial[i] = own; barrier();
            for (uint s = BLOCK / 2; s > 0; s >>= 1) {
                if (i < s) { float a = partial[i], b = partial[i + s];
                    partial[i] = is_sum ? a + b : max(a, b); }
                barrier(); }
            float all = partial[0]; barrier(); return all; }
        void main() { uint first = gl_WorkGroupID.x * 100 + gl_LocalInvocationID.x;
            uint end = gl_WorkGroupID.x * 100 + 100; float most = -1e30, sum = 0;
            for (uint i = first; i < end; i += BLOCK) most = max(most, x[i]);
            most = reduce(most, false);
            for (uint i = first; i < end; i += BLOCK) sum += x[i] = exp(x[i] - most);
            sum = reduce(sum, true);
            for (uint i = first; i < end; i += BLOCK) x[i] /= sum; }"""
    module = glsl(source)
    text, _ = translate(module)
    buffers = {0: np.random.default_rng(1).normal(size=200).astype("f4").tobytes()}
    for block in (1, 32, 128):
        expected = oracles.execute_buffers(module, buffers, groups=2, specialization={0: block})
        found = webgpu.execute(text, buffers, groups=2, constants={0: block})
        rows = np.frombuffer(found[0], "f4")
        np.testing.assert_allclose(rows, np.frombuffer(expected[0], "f4"), rtol=1e-5)
        np.testing.assert_allclose(rows.reshape(2, 100).sum(axis=1), 1, rtol=1e-5)


NESTED = f"""#extension GL_EXT_shader_explicit_arithmetic_types : require
    #extension GL_EXT_null_initializer : require
    {BUFFER} layout(local_size_x_id = 0, local_size_y_id = 1) in;
    layout(constant_id = 2) const int DEPTH = 5; layout(constant_id = 3) const int FIXED = 2;
    const uvec2 PADDED = gl_WorkGroupSize.yx + 1;
    struct Pair {{ uint low; uvec2 high; }};
    shared uint cube[DEPTH][PADDED.x][PADDED.y];
    shared Pair pairs[FIXED][3][gl_WorkGroupSize.x][2];
    shared uint counts[2][DEPTH] = {{}};
    shared uint8_t bytes[gl_WorkGroupSize.y][gl_WorkGroupSize.x];
    shared float16_t halves[gl_WorkGroupSize.x * gl_WorkGroupSize.y];
    shared uint late[DEPTH];
    void main() {{ uint x = gl_LocalInvocationID.x, y = gl_LocalInvocationID.y;
        uint i = gl_LocalInvocationIndex, mirrored = gl_WorkGroupSize.x - 1 - x, own[FIXED];
        own[1] = words[i];
        for (int z = 0; z < DEPTH; z++) cube[z][y][x] = own[1] * 10 + z;
        if (y == 0) pairs[1][2][x] = Pair[2](Pair(x, uvec2(1)), Pair(2, uvec2(3, x * 7)));
        atomicAdd(counts[i % 2][DEPTH - 1], i + 1);
        bytes[y][x] = uint8_t(i * 9); halves[i] = float16_t(i);
        if (i == 0 && DEPTH > 4) late[4] = 77;
        barrier();
        Pair both[2] = pairs[1][2][mirrored];
        words[3 * i + 64] = cube[DEPTH - 1][y][mirrored] + cube[0][0][0] + cube[0].length();
        words[3 * i + 65] = both[1].high.y + both[0].low + 100 * counts[0][DEPTH - 1];
        words[3 * i + 66] = bytes[y][mirrored] + 256 * uint(halves[i / 2]);
        if (DEPTH > 4) words[i] = late[4]; }}"""


def test_nested_arrays_with_atomics_narrow_numbers_and_indices_for_other_values():
    settings = {}, {0: 5, 1: 3, 2: 6}, {0: 7, 2: 1}
    assert translate(glsl(NESTED), constants={"DEPTH": 2})
    assert_agrees(glsl(NESTED), *settings, frozen={3}, features=[])


def test_flattening_alone_keeps_the_behaviour():
    module, values = glsl(NESTED), {0: 5, 1: 3, 2: 6, 3: 4}
    expected = oracles.execute(module, [3] * 256, specialization=values)
    assert rewrite(module, passes.FlattenWorkgroupArrays()).changed
    assert oracles.execute(module, [3] * 256, specialization=values) == expected


def test_every_operation_can_give_a_length():
    """Each array is filled and read back at its end, which a shorter one would not survive."""
    lengths = [
        *("a + b", "a * 2 - b", "-c", "~c", "a % 4 + 1", "c / -2", "a << b", "a >> 1", "-(c >> 1)"),
        *("a & 6", "a | b", "a ^ 16", "b > 0 ? a / b : 3", "b != 0 ? a % b + 1 : 2", "s % 3 + 1"),
        *("flag && a >= 7 ? 9 : 2", "flag || c < -9 ? 8 : 3", "!flag != (b == 0) ? 4 : 6"),
        *("flag ? 1 : (a << (b + 28)) / (1u << 28) + 1", "b - 1 < 32 ? 1 << (b - 1) : 5"),
    ]
    arrays = "".join(f"shared uint t{at}[{length}];" for at, length in enumerate(lengths))
    uses = "".join(
        f"""for (int i = 0; i < t{at}.length(); i++) t{at}[i] = words[i];
        words[64 + {at}] = 0; for (int i = 0; i < t{at}.length(); i++) words[64 + {at}] += t{at}[i];
        """
        for at in range(len(lengths))
    )
    source = f"""{BUFFER} layout(constant_id = 0) const uint a = 7;
        layout(constant_id = 1) const uint b = 2; layout(constant_id = 2) const int c = -6;
        layout(constant_id = 3) const bool flag = false; layout(constant_id = 4) const int s = 5;
        {arrays} void main() {{ {uses} }}"""
    assert_agrees(glsl(source), {}, {0: 12, 1: 0, 2: -11, 3: True, 4: 9})


def test_an_axis_that_is_1_only_by_default_is_not_uniform():
    source = f"""{BUFFER} layout(local_size_x = 2, local_size_y_id = 0) in; shared uint seen;
        void main() {{ if (gl_GlobalInvocationID.y + gl_GlobalInvocationID.z > 50) return;
            seen = 5; barrier();
            words[gl_GlobalInvocationID.y * 2 + gl_LocalInvocationID.x] += seen; }}"""
    assert_agrees(glsl(source), {}, {0: 4})


@pytest.mark.parametrize(
    ("declarations", "use", "reason"),
    [
        ("uint t[N];", "t[0] = 1; words[0] = t[0];", "in Private memory"),
        ("struct S { uint t[N]; }; shared S s;", "s.t[0] = 1;", "in a buffer or a struct"),
        ("shared uint t[2][N], u[2][N];", "t[0][0] = 1; u = t;", "as a"),
    ],
)
def test_other_arrays_freeze_the_id(declarations, use, reason):
    _, report = translate(glsl(f"{SIZED} {declarations} void main() {{ {use} }}"))
    assert {(one.value, one.frozen) for one in report.host.constants} == {(32, True), (1, True)}
    notes = [note for one in report for note in one.notes if note.code == "frozen-constant"]
    assert reason in notes[0].message
    assert [note.code for note in report.host.differences] == ["frozen-defaults"]
    source = f"{SIZED} {declarations} void main() {{ {use} }}"
    assert not translate(glsl(source), constants={"N": 8})[1].host.differences


@pytest.mark.parametrize("wgsl_only", [False, True])
def test_an_empty_size_names_its_constants(wgsl_only):
    source = f"""{SIZED} layout(constant_id = 7) const uint PARTS = 64; shared uint t[N / PARTS];
        void main() {{ t[0] = 1; }}"""

    def refused(**constants):
        options = Options(wgsl_only=wgsl_only, constants=constants)
        with pytest.raises(spvkit.RefusalError) as caught:
            spvkit.legalize(glsl(source), "webgpu", options=options)
        return caught.value.diagnostics

    [array] = refused()
    assert array.message == (
        "the array would have 0 elements, since N (SpecId 0) = 32, PARTS (SpecId 7) = 64"
    )
    assert "--constant 0=... --constant 7=..." in array.hint
    assert "PARTS (SpecId 7) = 0" in refused(PARTS=0)[0].message
    assert refused(N=0)[1].message == "the workgroup size would be 0, since N (SpecId 0) = 0"


def test_the_limits_are_those_of_the_defaults():
    _, report = translate(glsl(f"{SIZED} shared uint t[200][N]; void main() {{ t[1][2] = 3; }}"))
    assert report.host.limits == {"maxComputeWorkgroupStorageSize": 25600}


def test_the_console_names_frozen_constants_several_defaults_and_limits(tmp_path):
    sources = {
        "frozen": f"{SIZED} void main() {{ uint t[N]; t[words[0]] = 1; words[0] = t[0]; }}",
        "large": f"{BUFFER} layout(local_size_x = 512) in; void main() {{ words[0] = 1; }}",
        "open": REVERSE,
    }
    for name, source in sources.items():
        glsl(source).save(tmp_path / f"{name}.spv")
    inputs = [str(tmp_path / f"{name}.spv") for name in sources]
    flags = ["-o", str(tmp_path / "out"), "--target", "webgpu", "--emit", "wgsl", "-j1"]
    for chosen in (inputs, inputs[:1]):
        said = CliRunner().invoke(main, ["translate", *chosen, *flags]).stderr
        assert re.search(r"N, such as \S*frozen.spv: frozen at 32 and 1", said)
        assert (
            "translate with --constant 0=..., since N (SpecId 0) is frozen at several values:"
            " 32, 1 for the workgroup size"
        ) in said
        assert ("set N (SpecId 0)" in said) == ("needs 512" in said) == (chosen is inputs)


def test_a_workgroup_that_is_made_linear_for_wgpu_stays_overridable():
    source = f"""#extension GL_KHR_shader_subgroup_basic : require
        {BUFFER} layout(local_size_x_id = 0, local_size_y_id = 1) in;
        void main() {{ uvec3 at = gl_LocalInvocationID;
            words[at.y * 16 + at.x] = gl_WorkGroupSize.y + gl_SubgroupInvocationID / 1000; }}"""
    module, values = glsl(source), {0: 8, 1: 3}
    text, _ = translate(module, runtime="wgpu")
    options = {"groups": 1, "constants": values, "entry_point": None}
    said, found = webgpu.WGPU.ask("execute", text, {0: bytes(256)}, **options)
    assert not said
    assert unpack(found[0]) == oracles.execute(module, [0] * 64, specialization=values)
