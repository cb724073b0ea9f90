"""The small kernels of `cases/kernels`, each with the result that its heading states."""

import numpy as np
import pytest
from click.testing import CliRunner

import spvkit
from spvkit.cli import main
from spvkit.webgpu import Options
from support import cases, oracles, webgpu
from support.binaries import pack, unpack

FOLDER = cases.FOLDER / "kernels"
FEATURES = {
    "f16-storage-only": ("shader-f16",),
    "first-cause-only": ("subgroups",),
    "subgroup-add": ("subgroups",),
    "tier1-format": ("texture-formats-tier1",),
    "tier2-read-write": ("texture-formats-tier2",),
}
LANES = np.arange(64)
BYTES = (np.arange(128) * 37).astype("u1")


def load(name):
    return oracles.glslang((FOLDER / f"{name}.comp").read_text())


def translated(name, **options):
    """The WGSL, and the report for the host."""
    module = load(name)
    host = spvkit.legalize(module, "webgpu", options=Options(wgsl_only=True, **options)).host
    return spvkit.to_wgsl(module), host


def floats(values):
    return np.asarray(values, "f4").tobytes()


@pytest.mark.parametrize("name", sorted(path.stem for path in FOLDER.iterdir()))
def test_a_case_needs_only_its_own_features(name):
    assert translated(name)[1].features == FEATURES.get(name, ())


@pytest.mark.parametrize(
    ("name", "inputs", "expected"),
    [
        ("f16-storage-only", [(LANES / 8 - 3).astype("f2").tobytes()], floats(LANES / 8 - 3)),
        ("float-atomic-add", [], floats([64])),
        ("int16-aliased-view", [bytes(BYTES)], pack(BYTES[:64].astype("u4") + BYTES.view("u2"))),
        ("int8-arithmetic", [pack([0xFF017F80] * 64)], floats([-128, 127, 1, -1] * 64)),
        (
            "int8-store",
            [floats(LANES * 5 - 150)],
            np.clip(LANES * 5 - 150, -127, 127).astype("i1").tobytes(),
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_case_fills_its_last_buffer_with_no_feature(name, inputs, expected):
    buffers = dict(enumerate([*inputs, bytes(len(expected))]))
    assert webgpu.execute(translated(name, features=[])[0], buffers)[len(inputs)] == expected


def test_every_other_block_starts_in_mid_word():
    scales, rows = np.array([0.5, -3], "f2"), BYTES[:64].view("i1").reshape(2, 32)
    blocks = b"".join(scale.tobytes() + bytes(row) for scale, row in zip(scales, rows, strict=True))
    found = webgpu.execute(translated("int8-storage")[0], {0: blocks, 1: bytes(256)}, groups=2)
    assert found[1] == floats(scales.astype("f4")[:, None] * rows)


def test_the_override_sizes_the_workgroup_and_its_array():
    text, _ = translated("override-workgroup-size")
    assert webgpu.execute(text, {0: floats(LANES)}, constants={0: 64})[0] == floats(LANES[::-1])


@pytest.mark.parametrize("runtime", ["standard", "wgpu"])
def test_each_subgroup_has_its_sum(runtime):
    text, _ = translated("subgroup-add", runtime=runtime)
    assert ("enable subgroups;" in text) == (runtime == "standard")
    sums = np.frombuffer(webgpu.execute(text, {0: floats(LANES + 1), 1: bytes(256)})[1], "f4")
    count = np.count_nonzero(sums)
    assert list(sums[:count]) == list((LANES + 1).reshape(count, -1).sum(1))

    text, _ = translated("first-cause-only", runtime=runtime)
    found = webgpu.execute(text, {0: b"\x03" * 64 + b"\x00\x01" * 64 + bytes(4)})
    assert unpack(found[0])[-1] == 259 * 64 // count


@pytest.mark.parametrize("name", [name for name in FEATURES if name != "f16-storage-only"])
def test_a_missing_feature_is_the_one_cause_of_a_refusal(name):
    with pytest.raises(spvkit.RefusalError, match=FEATURES[name][0]) as caught:
        translated(name, features=[])
    assert len(caught.value.diagnostics) == 1


@pytest.mark.parametrize(
    ("name", "type"),
    [("tier1-format", "<r8unorm, write>"), ("tier2-read-write", "<rgba8unorm, read_write>")],
)
def test_an_optional_storage_format_compiles_in_chromium(name, type):
    text, _ = translated(name)
    assert type in text
    assert not webgpu.chromium.complaint(text)


def test_a_workgroup_beyond_the_default_limit_is_named_on_the_console(tmp_path):
    load("workgroup-512").save(path := tmp_path / "large.spv")
    flags = ["-o", str(tmp_path / "out"), "--target", "webgpu", "--emit", "wgsl"]
    assert "needs 512" in CliRunner().invoke(main, ["translate", str(path), *flags]).stderr
    text = (tmp_path / "out" / "large.wgsl").read_text()
    found = webgpu.execute_beyond_limits(text, {0: floats(range(512))})
    assert found[0] == floats(range(0, 1024, 2))


def test_written_views_share_one_binding():
    text, host = translated("written-alias")
    [data], [constants] = (
        [one.new for one in host.resources if bool(one.old) == is_bound] for is_bound in (1, 0)
    )
    found = webgpu.execute(text, {data: bytes(32), constants: pack([6, 0, 0, 0])})
    assert found[data] == floats([1] * 6 + [0] * 2)
