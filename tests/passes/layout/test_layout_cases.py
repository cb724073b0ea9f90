"""The layout passes on the stated cases, and on edits of them."""

import struct

import pytest

import spvkit
from support import cases, layouts, webgpu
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


def test_the_webgpu_target_runs_the_passes():
    module = cases.load("layout/matrix-stride-in-array")
    spvkit.legalize(module, "webgpu")
    found = webgpu.execute(spvkit.to_wgsl(module), {0: COUNTING, 1: bytes(4)})
    assert floats(found[1]) == [STATED["matrix-stride-in-array"]]
