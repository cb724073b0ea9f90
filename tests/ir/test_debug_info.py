"""Optimizers leave debug instructions between a terminator and the next label."""

import re

import spvkit
from support import oracles
from support.binaries import without_merges
from support.promises import rewrite

GLSL = """#version 450
layout(binding = 0) buffer Data { uint n, total; };
uint add(uint limit) {
    uint sum = 0u;
    for (uint i = 0u; i < limit; i++) { if (i == 5u) return sum; sum += i; }
    return sum + 100u;
}
void main() { total = add(n); }"""


def test_optimized_debug_info_is_accepted_and_repaired():
    binary = bytes(oracles.glslang(GLSL, "-gV"))
    optimized = oracles.output("spirv-opt", "-O", "-", "-o", "-", data=binary)
    original = spvkit.load(optimized)
    assert re.search(r"Op(Return|Branch).*\n.*DebugNoScope", original.disassemble())
    assert not spvkit.legalize(original).changed
    module = spvkit.load(without_merges(optimized))
    assert rewrite(module, "structurize").changed
    assert [oracles.execute(module, [n, 0])[1] for n in (3, 9)] == [103, 10]
