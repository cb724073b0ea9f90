"""Statements that nest more deeply than Chromium allows."""

import pytest

import spvkit
from spvkit.webgpu import Options
from support import oracles, webgpu
from support.binaries import pack, unpack
from support.diagnostics import refusal_of
from support.webgpu_target import direct_wgsl

DEPTH = 70
WORD = 2**32 - 1
# The text before and after level `k`'s inner statements. Each leaves early for one input.
LEVELS = {
    "if": ("if (n != {k}) {{ sum = sum * 3 + {k};", "sum ^= {k}; }}"),
    "else": ("if (n == {k}) {{}} else {{ sum = sum * 3 + {k};", "sum ^= {k}; }}"),
    "switch": (
        "switch (n) {{ case {k}: break; default: sum = sum * 3 + {k};",
        "sum ^= {k}; }}",
    ),
    "loop": (
        "for (uint i = 0; i < 2; i++) {{ if (i == 0) continue; if (n == {k}) break;"
        "sum = sum * 3 + {k};",
        "sum ^= {k}; }}",
    ),
}


def nested(kinds, innermost="sum++;"):
    body = innermost
    for k in reversed(range(DEPTH)):
        before, after = LEVELS[kinds[k % len(kinds)]]
        body = before.format(k=k) + body + after.format(k=k)
    source = f"""#version 450
    layout(binding = 0) buffer Words {{ uint words[]; }};
    void main() {{
        uint n = words[gl_WorkGroupID.x], sum = 1;
        {body}
        words[gl_WorkGroupID.x] = sum;
    }}"""
    return oracles.glslc(source, stage="compute", env="vulkan1.1")


def expected(n):
    total = 1
    for k in range(min(n, DEPTH)):
        total = (total * 3 + k) & WORD
    total += n >= DEPTH
    for k in range(min(n, DEPTH)):
        total ^= k
    return total & WORD


@pytest.mark.parametrize("kinds", [["if"], ["else"], ["switch"], list(LEVELS)], ids=str)
def test_any_depth_computes_the_same(kinds):
    inputs = (0, DEPTH - 2, 1000)
    found = webgpu.execute(direct_wgsl(nested(kinds)), {0: pack(inputs)}, groups=len(inputs))
    assert unpack(found[0]) == list(map(expected, inputs))


def test_loops_alone_go_through_one_dispatch():
    text = direct_wgsl(nested(["loop"]))
    assert not webgpu.complaint(text)
    # Chromium's software driver needs minutes to make this pipeline.
    options = {"groups": 2, "constants": None, "entry_point": None}
    _, found = webgpu.WGPU.ask("execute", text, {0: pack([5, 1000])}, **options)
    assert unpack(found[0]) == [expected(5), expected(1000)]


def test_a_barrier_in_too_many_loops_is_refused():
    def legalize(module):
        spvkit.legalize(module, "webgpu", options=Options(wgsl_only=True))

    assert "barriers" in refusal_of(legalize, nested(["loop"], "barrier();")).message
