"""Shared loops and interlocks in glslang's output, with and without debug information.

GLSL can write neither fault, so atomics mark the places and the assembly is then edited.
"""

import re

import pytest

import spvkit
from support import oracles
from support.interlock_paths import BEGIN, END, Paths
from support.promises import rewrite

with_flags = pytest.mark.parametrize("flags", [(), ("-g",), ("-gVS",)], ids="".join)

LOOPS = """\
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer Buffer { uint words[]; };
uint step(inout uint x) { x = x * 3 + 1; return x >> 1; }
#define JUMP atomicOr(words[5], 0);
#define LOOP atomicAnd(words[5], 0); \\
    for (uint i = 0; i < n % 7; i++) { \\
        mediump uint half_way = step(sum); \\
        for (uint j = 0; j < 2; j++) { sum += j * half_way; if (sum % 11 == 0) break; } \\
        if (sum % 5 == 0) continue; \\
        if (sum % 17 == 1) return; \\
        words[2 + i % 3] += sum; \\
    }
void main() { uint n = words[0], sum = n; BODY words[1] = sum; }
"""
SHARING = {
    "else arms": "if (n % 2 == 1) { if (n % 3 == 1) sum *= 7; else { JUMP } sum++; } else { LOOP }",
    "case": "switch (n % 4) { case 0: JUMP break; case 1: n++; case 2: JUMP break; default: LOOP }",
    "from a loop": "if (n > 4) { for (; sum < 12; sum++) if (sum == 7) { JUMP } } else { LOOP }",
}

INTERLOCKS = """\
#version 450
#extension GL_ARB_fragment_shader_interlock : require
layout(pixel_interlock_ordered) in;
layout(binding = 0) buffer Buffer { int mark, n, cells[]; };
#define ORDERED(access) atomicOr(mark, 0); access; atomicAnd(mark, 0);
void clip(int x) { if (x < 0) discard; }
int load() { ORDERED(int x = cells[0]) return x; }
void store(int x) { clip(x); ORDERED(cells[1] = x; if (x > 9) discard) }
void main() { clip(n); BODY cells[2] = 1; clip(n + 1); }
"""
ACCESSES = {
    "loop": "while (n-- > 0) { if (n == 1) continue; store(load()); if (n > 5) return; }",
    "switch": "switch (n) { case 0: load(); case 1: break; case 2: store(1); default: return; }",
    "condition": "do cells[3]++; while (n < 3 && load() > 0);",
    "increment": "for (int i = 0; i < n; store(i++)) cells[i] = 1;",
}


def assembly(module):
    return oracles.output("spirv-dis", "--raw-id", "-", data=bytes(module)).decode()


@with_flags
@pytest.mark.parametrize("name", SHARING)
def test_a_split_loop_computes_what_the_structurized_one_does(name, flags):
    compiled = oracles.glslang(LOOPS.replace("BODY", SHARING[name]), *flags)
    rewrite(compiled, "split-blocks:opcodes=OpAtomicOr+OpAtomicAnd")
    [door] = compiled.find("OpAtomicAnd")[0].block.successors
    text = re.sub(r"(?s)(OpAtomicOr.*?OpBranch )%\d+", rf"\1%{door.id}", assembly(compiled))
    split, structurized = (spvkit.assemble(text, env="vulkan1.1") for _ in range(2))
    assert rewrite(split, "split-multi-entry-loops").changed
    spvkit.run(structurized, "structurize")
    for words in ([n, 0, 0, 0, 0, 0] for n in (4, 5, 10, 11, 13)):
        assert oracles.execute(split, words) == oracles.execute(structurized, words)


@with_flags
@pytest.mark.parametrize("name", ACCESSES)
def test_a_pair_around_each_access_becomes_one_section(name, flags):
    source = INTERLOCKS.replace("BODY", ACCESSES[name])
    text = assembly(oracles.glslang(source, *flags, stage="frag"))
    text = re.sub(r"%\d+ = OpAtomicAnd.*", END, re.sub(r"%\d+ = OpAtomicOr.*", BEGIN, text))
    module = spvkit.assemble(text, env="vulkan1.1")
    assert not Paths.of(module)["main"].is_right()
    rewrite(module, "place-interlocks")
    paths = Paths.of(module)["main"]
    assert paths.is_right()
    # The first call discards before the section, and the last one after it.
    assert {"discard:", "discard:BE", "return:BE"} == paths.endings()
