"""`unroll-loops`, judged by what the original computes on lavapipe."""

import struct

import pytest

import spvkit
from spvkit.passes import UnrollLoops
from spvkit.webgpu import Options
from support import oracles, webgpu

SHADER = """#version 460
#extension GL_EXT_control_flow_attributes : require
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 16) in;
layout(binding = 0) buffer Data { uint data[]; };
layout(constant_id = 0) const int OPEN = 3;
layout(constant_id = 1) const int FROZEN = 3;
void wait() { barrier(); }
void wait_indirectly() { wait(); }
uint twice(uint x) { return 2 * x; }
void main() {
  uint at = gl_LocalInvocationIndex, x = data[at], s = 1;
  uint a[4] = uint[](x, x + 3, x * 5, x ^ 9);
  BODY
  data[at] = s + a[0] + 3 * a[1] + 5 * a[2] + 7 * a[3];
}
"""
FOR = "[[unroll]] for (int i = 0; i < 4; i++)"
UNROLLED = {
    "counting": f"""
        {FOR} s = s * 3 + twice(a[i]);
        [[unroll]] for (int i = 3; i >= 0; i--) s = s * 3 + a[i];
        [[unroll]] for (uint i = 8; i != 0; i >>= 1) s = s * 3 + a[i % 3];
        [[unroll]] for (uint i = 0xfffffffeu; i != 2; i++) s = s * 3 + a[i & 3];
        [[unroll]] for (int i = 0, j = 3; j > i; i++, j--) a[i] += a[j];
        [[unroll]] for (int i = 2; i < 3; i++) a[i] += s;
        {{ int i = 0; [[unroll]] do {{ a[i] += s++; }} while (++i < 3); s += i; }}
        {{ uvec4 v = uvec4(x, s, 2, 3); {FOR} v[i] += v[3 - i]; s += v.x * v.w + v.y; }}
        {{ uint b[FROZEN];
          [[unroll]] for (int i = 0; i < FROZEN; i++) b[i] = s + i; s *= b[x % 3]; }}
    """,
    "jumps": f"""
        {{ int i = 0;
          [[unroll]] for (; i < 4; i++) {{ if (a[i] % 5 == 0) break; s += a[i]; }} s += i; }}
        {FOR} {{ if (a[i] % 3 == 0) continue; s = s * 3 + a[i]; }}
        {FOR} {{ switch (a[i] % 4) {{ case 0: continue; case 1: s++; break; }} s *= 3; }}
        {{ int i = 0;
          [[unroll]] do {{ if (a[i] % 7 == 1) break; if (s % 2 == 0) continue; s += a[i]; }}
          while (++i < 4); s += i; }}
        {FOR} {{ if (a[i] % 3 == 1) {{ if (s % 4 == 0) break; else continue; }} s += a[i]; }}
        barrier();
        {FOR} {{ if (a[i] == 11) {{ data[at] = s; return; }} s += i; }}
    """,
    "values": f"""
        {{ uint p = x, q = 7; {FOR} {{ uint t = p; p = q; q = t; a[i] += p; }} s += p - 2 * q; }}
        {{ int i = 0; [[unroll]] while (s += a[i], i < 3) i++; s += i; }}
    """,
    "nests": f"""
        {FOR} [[unroll]] for (int j = 0; j < 2; j++) {{
            if (a[j] % 4 == 0) break;
            a[i] += a[j + 1];
        }}
        {FOR} {{ if (a[i] % 2 == 0) {{ [[unroll]] for (int j = 1; j < 3; j++) s += a[j] * i; }} }}
    """,
    "guarded constants": f"""
        [[unroll]] for (int i = -1; i < 3; i++) if (i >= 0) s += a[i];
        [[unroll]] for (int i = 2; i < 6; i++) if (i < 4) s += a[i] + uvec4(x, s, 1, 2)[i];
        [[unroll]] for (uint i = 0; i < 4; i++) if (i > 0) s += a[i - 1] / i + x % i + 12 / i;
        {FOR} {{ s += a[i] + i * 0x7fffffff; if (i < 2) s += x << (i * 16); }}
        {FOR} if (i > 0) s += a[i] + uint(round(12.0 / float(i)));
    """,
}
KEPT = {
    "no hint": "for (int i = 0; i < 4; i++) s += a[i];",
    "the opposite hint": "[[dont_unroll]] for (int i = 0; i < 4; i++) s += a[i];",
    "too long": "[[unroll]] for (int i = 0; i < 5; i++) s += a[i % 4];",
    "endless": "[[unroll]] for (uint i = 0; i != 3; i += 2) s += a[i % 4];",
    "too large": FOR + "{" + "s = s * s + a[i];" * 40 + "}",
    "an open bound": "[[unroll]] for (int i = 0; i < OPEN; i++) s += a[i];",
    "a varying step": FOR + "{ s += a[i]; if (s % 2 == 0) i++; }",
    "no local index": FOR + "s += data[i] + a[x % 4];",
    "an inner loop": FOR + "for (uint j = 0; j < x; j++) s += a[i];",
    "a barrier": FOR + "{ s += a[i]; barrier(); }",
    "a barrier in a callee": FOR + "{ s += a[i]; wait_indirectly(); }",
    "a subgroup operation": FOR + "s += subgroupAdd(a[i]);",
}
BUFFERS = {0: struct.pack("16I", *range(16))}


def compiled(body, is_optimized=False):
    module = oracles.glslang(SHADER.replace("BODY", body))
    if is_optimized:
        passes = "--ssa-rewrite", "--eliminate-dead-code-aggressive", "--merge-blocks"
        return spvkit.load(oracles.output("spirv-opt", *passes, "-", "-o", "-", data=bytes(module)))
    return module


@pytest.mark.parametrize("is_optimized", [False, True], ids=["variables", "phis"])
@pytest.mark.parametrize("name", UNROLLED)
def test_unrolled_loops_compute_the_same(name, is_optimized):
    module = compiled(UNROLLED[name], is_optimized)
    expected = oracles.execute_buffers(module, BUFFERS)

    alone = module.copy()
    assert spvkit.run(alone, "unroll-loops").changed
    oracles.assert_valid(alone)
    assert not spvkit.run(alone, "unroll-loops").changed
    assert oracles.execute_buffers(alone, BUFFERS) == expected

    options = Options(wgsl_only=True)
    spvkit.legalize(module, "webgpu", options=options)
    assert "Unroll" not in module.disassemble()
    assert not spvkit.legalize(module, "webgpu", options=options).changed
    assert webgpu.execute(spvkit.to_wgsl(module), BUFFERS) == expected


@pytest.mark.parametrize("name", KEPT)
def test_other_loops_are_untouched(name):
    module = compiled(KEPT[name])
    before = bytes(module)
    spvkit.run(module, "unroll-loops")
    assert bytes(module) == before


def test_the_limits_are_options():
    module = compiled(KEPT["too long"] + KEPT["too large"])
    expected = oracles.execute_buffers(module, BUFFERS)
    spvkit.run(module, "unroll-loops:max-iterations=5,max-instructions=2000")
    assert not module.find("OpLoopMerge")
    assert oracles.execute_buffers(module, BUFFERS) == expected
    with pytest.raises(spvkit.UsageError, match="negative"):
        UnrollLoops(max_iterations=-1)


def test_a_nest_is_unrolled_only_as_far_as_the_budget_goes():
    heads = (FOR.replace("i ", f"{one} ").replace("i++", f"{one}++") for one in "ijklmn")
    module = compiled("".join(heads) + "s = s * 3 + a[(i + j + k + l + m + n) % 4];", True)
    expected, size = oracles.execute_buffers(module, BUFFERS), len(module.functions[0].instructions)
    spvkit.run(module, "unroll-loops")
    assert 0 < len(module.find("OpLoopMerge")) < 6
    assert len(module.functions[0].instructions) < size + UnrollLoops().max_instructions
    assert oracles.execute_buffers(module, BUFFERS) == expected


@pytest.mark.parametrize("target", ["vulkan", "webgpu"])
def test_spirv_keeps_the_hint(target):
    module = compiled(FOR + "s += a[i];")
    spvkit.legalize(module, target)
    assert len(module.find("OpLoopMerge")) == 1


# The short that leaves the loop may only be loaded and stored, so no phi can carry it.
STORED_ONLY = """
OpCapability Shader
OpCapability StorageBuffer16BitAccess
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
OpDecorate %Data Block
OpMemberDecorate %Data 0 Offset 0
OpDecorate %data DescriptorSet 0
OpDecorate %data Binding 0
%void = OpTypeVoid
%signature = OpTypeFunction %void
%bool = OpTypeBool
%uint = OpTypeInt 32 0
%short = OpTypeInt 16 0
%zero = OpConstant %uint 0
%one = OpConstant %uint 1
%two = OpConstant %uint 2
%pair = OpTypeVector %uint 2
%both = OpConstantComposite %pair %one %two
%Data = OpTypeStruct %short
%to_data = OpTypePointer StorageBuffer %Data
%to_short = OpTypePointer StorageBuffer %short
%data = OpVariable %to_data StorageBuffer
%main = OpFunction %void None %signature
%entry = OpLabel
%place = OpAccessChain %to_short %data %zero
OpBranch %loop
%loop = OpLabel
%i = OpPhi %uint %zero %entry %next %loop
%part = OpVectorExtractDynamic %uint %both %i
%old = OpLoad %short %place
%new = OpUConvert %short %part
OpStore %place %new
%next = OpIAdd %uint %i %one
%more = OpULessThan %bool %next %two
OpLoopMerge %after %loop Unroll
OpBranchConditional %more %loop %after
%after = OpLabel
OpStore %place %old
OpReturn
OpFunctionEnd
"""


def test_a_loop_that_cannot_be_copied_stays_with_a_note():
    module = spvkit.load(oracles.spirv_as(STORED_ONLY.encode()))
    oracles.assert_valid(module)
    before = bytes(module)
    [result] = spvkit.run(module, "unroll-loops")
    assert [note.code for note in result.notes] == ["declined-loop"]
    assert bytes(module) == before
