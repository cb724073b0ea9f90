"""Subgroup operations in loops that have lost their merge while their selections have not."""

import re

import pytest

import spvkit
from support import oracles
from support.promises import rewrite

GLSL = """#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 4) in;
layout(binding = 0) buffer Data { uint words[]; };
void main() {
    uint lane = gl_LocalInvocationIndex, x = 0u;
    BODY
    words[lane] += x + 100u * subgroupAdd(1u);
}"""
LOOP = "for (uint i = 0u; i < 3u; i++)"


@pytest.mark.parametrize(
    "body",
    [
        LOOP + "{ if (i == lane) { x = subgroupAdd(1u); break; } }",
        LOOP + "{ if (i >= lane) { if (i == 0u) continue; x = subgroupAdd(1u); break; } }",
        "if (lane < 9u) " + LOOP + "{ if (i == lane) { words[i] = subgroupAdd(1u); return; } }",
        # The break path has a loop of its own, whose end stays out of it.
        LOOP + "{ if (i == lane / 2u) { while (x < lane) x++; x += subgroupAdd(1u); break; } }",
        # What follows the only way out is not a break path.
        "while (true) { if (x++ == lane) break; }",
    ],
)
def test_a_declared_selection_keeps_its_arm_in_the_loop(body):
    original = oracles.glslc(GLSL.replace("BODY", body))
    module = spvkit.assemble(re.sub(r"OpLoopMerge .*", "", original.disassemble()))
    assert rewrite(module, "structurize").changed
    assert oracles.execute(module, [0] * 4) == oracles.execute(original, [0] * 4)
