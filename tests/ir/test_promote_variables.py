"""`Function.promote_variables`, on what a compiler writes."""

import pytest

import spvkit
from support import oracles

GLSL = """#version 450
layout(binding = 0) buffer Data { uint words[]; };
void twice(inout uint value) { value *= 2u; }
void main() {
    uint a = words[gl_GlobalInvocationID.x], b = 1u, late, table[2];
    uvec2 whole = uvec2(a), indexed = uvec2(0u);
    for (uint n = 0u; n < 9u; n++) {
        uint swapped = a; a = b; b = swapped + n;
        if (a % 3u == 0u) continue;
        switch (b % 4u) { case 0u: a++; case 1u: whole += b; break; default: twice(b); }
        do { indexed[n % 2u] += a; } while (++a % 3u != 0u);
        if (b > 200u) break;
    }
    if (a > 5u) late = a; else late = b;
    table[a % 2u] = late;
    words[gl_GlobalInvocationID.x] = table[a % 2u] + (whole + indexed).y;
}
"""
ASSEMBLY = """
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
{decoration}
%void = OpTypeVoid
%signature = OpTypeFunction %void
%uint = OpTypeInt 32 0
%pointer = OpTypePointer Function %uint
%seven = OpConstant %uint 7
%main = OpFunction %void None %signature
%entry = OpLabel
%variable = OpVariable %pointer Function {initializer}
OpBranch %next
%next = OpLabel
%loaded = OpLoad %uint %variable {access}
%sum = OpIAdd %uint %loaded %seven
OpReturn
%unreached = OpLabel
%again = OpLoad %uint %variable
OpStore %variable %again
OpBranch %next
OpFunctionEnd
"""


def test_a_compilers_variables_become_phis():
    module = oracles.glslc(GLSL, env="vulkan1.0")
    expected = oracles.execute(module, range(32), groups=32)
    main = module.entry_points[0].function
    assert main.promote_variables() == 6
    assert {found.name for found in main.find("OpVariable")} == {"table", "indexed", "param"}
    oracles.assert_valid(module)
    assert oracles.execute(module, range(32), groups=32) == expected
    before = bytes(module)
    assert (main.promote_variables(), bytes(module)) == (0, before)


@pytest.mark.parametrize(
    ("fields", "source"),
    [
        ({}, "OpUndef"),
        ({"initializer": "%seven"}, "OpConstant"),
        ({"access": "Volatile"}, "OpLoad"),
        ({"decoration": "OpDecorate %loaded RelaxedPrecision"}, "OpCopyObject"),
    ],
)
def test_what_a_load_becomes(fields, source):
    text = ASSEMBLY.format(**{"decoration": "", "initializer": "", "access": ""} | fields)
    module = spvkit.assemble(text)
    module.functions[0].promote_variables()
    oracles.assert_valid(module)
    assert module.find("OpIAdd")[0].operand_definition(0).opcode == source
