"""The cases that break a rule of WGSL if written naively, in Chromium and in wgpu."""

import re

import numpy as np
import pytest

import spvkit
from spvkit.webgpu import bind_group_layouts
from support import cases, chromium, oracles, webgpu
from support.binaries import pack

FOLDER = cases.FOLDER / "browser"
FLT_MAX = np.finfo(np.float32).max
COVER = """void main() {
    gl_Position = vec4((gl_VertexIndex & 1) * 4 - 1, (gl_VertexIndex >> 1) * 4 - 1, 0, 1);
}"""


def load(name):
    [path] = FOLDER.glob(name if "." in name else f"{name}.*")
    if path.suffix == ".spvasm":
        return spvkit.assemble(path.read_text(), env="vulkan1.1")
    return oracles.glslang(path.read_text(), stage=path.suffix[1:])


def translated(module):
    """The WGSL, and the report for the host."""
    host = spvkit.legalize(module, "webgpu").host
    return spvkit.to_wgsl(module), host


def run(name, buffers, push_constants=None, **options):
    """What both implementations leave at binding 0."""
    text, host = translated(load(name))
    given = {one.new: buffers[one.old[1]] if one.old else push_constants for one in host.resources}
    return webgpu.execute(text, given, **options)[0, 0]


def floats(values):
    return np.asarray(values, np.float32).tobytes()


def tiles(count):
    return np.arange(count * 64).reshape(count, 64)


@pytest.mark.parametrize("name", sorted(path.name for path in FOLDER.iterdir()))
def test_a_case_builds_a_pipeline_in_both(name):
    text, host = translated(load(name))
    assert not webgpu.pipeline_complaint(text, layout=bind_group_layouts(host))


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("aliased-arguments", [0], [2]),
        ("argument-aliases-global", [0], [2]),
        ("barrier-before-continue", [1, 2, 3, 4], [10, 10, 10, 10]),
        ("barrier-shared-flag", [0, 7], [0, 7]),
        ("barrier-shared-flag", [3, 7], [3, 1]),
        ("barrier-under-global", [1, 2, 3, 4], [9, 8, 7, 6]),
        *(("else-if-chain", [u], [7 * u + 1]) for u in (0, 35, 69)),
        ("else-if-chain", [70], [70]),
        ("endless-loop", [5], [5]),
        ("extract-bits", [1, 2, 3, 4], [1, 2, 3, 4]),
        ("insert-bits", [1, 2, 3, 4], [1, 2, 3, 4]),
        ("ldexp", [1, 2, 3, 4], [1, 2, 3, 4]),
        ("literal-double-rounding", [0], [0x15AE43FD]),
        ("negative-zero-literal", [1], [0x80000000]),
    ],
)
def test_a_case_leaves_its_stated_words(name, before, after):
    assert run(name, {0: pack(before)}) == pack(after)


@pytest.mark.parametrize("name", ["clamp", "smoothstep"])
def test_an_undefined_value_spoils_nothing_else(name):
    # The two need not agree on the value.
    text, _ = translated(load(name))
    assert chromium.dispatch(text, {0: pack([0, 2, 3, 4])})[0][4:] == pack([2, 3, 4])


@pytest.mark.parametrize("values", [[-3, -1e30, -2, -7], [-FLT_MAX] * 4])
def test_a_search_starts_from_the_lowest_float(values):
    assert run("flt-max-literal", {0: floats([0, *values])}) == floats([max(values), *values])


@pytest.mark.parametrize(
    ("name", "groups", "limit"),
    [
        ("barrier-after-bounds-check", 3, 128),
        ("barrier-workgroup-id", 3, 2),
        ("uniformity-global-id-flat-axis", (1, 1, 3), 2),
        ("uniformity-lane-offset-loop", 1, 2),
    ],
)
def test_the_tiles_within_a_limit_are_reversed(name, groups, limit):
    data, limit = tiles(3), pack([limit, 0, 0, 0])
    expected = [data[0, ::-1], data[1, ::-1], data[2]]
    assert run(name, {0: floats(data), 1: limit}, limit, groups=groups) == floats(expected)


def test_barriers_in_a_grid_stride_loop():
    # One workgroup, since several would race.
    data = np.arange(6400)[::-1].copy()
    before = floats(data)
    for step in range(100):
        data[step * 64 : step * 64 + 64] = data[step]
    assert run("barrier-grid-stride", {0: before}) == floats(data)


def test_barriers_in_a_loop_bounded_by_a_buffer():
    found = run("barrier-unwritten-buffer", {0: floats(range(64)), 1: pack([3])})
    # Round i adds word i, as it is by then, to every word.
    assert found == floats(np.arange(64) + 0 + 1 + 3)


@pytest.mark.parametrize("constants", [{}, {0: 2}, {0: 4, 1: 1}])
def test_barriers_in_a_loop_bounded_by_overrides(constants):
    width, height = constants.get(0, 3), constants.get(1, 3)
    data = np.arange(64) ** 2
    before = floats(data)
    for step in range(width * height):
        data = data + data[::-1] * (step % width)
    assert run("uniformity-shielded-override", {0: before}, constants=constants) == floats(data)


def picture(name):
    texts = [translated(module)[0] for module in (oracles.glsl(COVER, "vert"), load(name))]
    return np.array(webgpu.render(*texts, size=(64, 64))[0])


def test_a_discard_ends_its_loop():
    # At 30 million rounds a pixel, the draw would time out.
    found = picture("discard-leaves-loop")
    np.testing.assert_allclose(
        found[:, 0], [(1, np.sin(1) + np.sin(np.sin(1) + 1), 0, 1)] * 64, 1e-3
    )
    assert not found[:, 1:].any()


def test_a_discard_is_the_only_exit_of_a_loop():
    found = picture("discard-only-exit")
    assert (found[0] == 1).all()
    assert not found[1:].any()


def test_dotted_names_stay_readable():
    text, _ = translated(load("dotted-names"))
    assert re.search(r"\b(in_var_)?POSITION\b", text), text
    assert re.search(r"\b(out_var_)?TINT\b", text), text
    assert "let " not in text


def test_a_function_reads_as_its_source_does():
    text, _ = translated(load("mangled-function"))
    assert "fn falloff(x: f32, width: f32)" in text
    assert re.search(r"\bfor \(", text), text
    assert "param" not in text
