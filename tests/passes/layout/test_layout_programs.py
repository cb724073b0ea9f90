"""The layout passes on generated GLSL, and on the corpus."""

import pytest

import spvkit
from support import corpus, layouts, oracles, webgpu
from support.layout_glsl import GlslProgram
from support.layouts import PASSES

FOR_WGSL = (*PASSES[:2], f"{PASSES[2]}:wgsl=true")


def compiled(program, seed):
    env = ("vulkan1.1", "vulkan1.2")[seed % 2]
    return oracles.glslc(program.source, *["-O"] * (seed % 4 > 1), env=env), env


@pytest.mark.parametrize("seed", range(16))
def test_each_pass_in_order_leaves_the_same_bytes(seed):
    program = GlslProgram(seed)
    module, env = compiled(program, seed)
    layouts.rewrite(module, env=env, flags=program.flags)


@pytest.mark.parametrize("seed", range(20, 26))
def test_the_later_passes_work_alone_and_in_any_order(seed):
    program = GlslProgram(seed)
    module, env = compiled(program, seed)
    order = (PASSES[1], PASSES[0]) if seed % 3 == 0 else PASSES[::-1]
    layouts.rewrite(module, *order, env=env, flags=program.flags)


@pytest.mark.parametrize("seed", range(100, 110))
def test_wgpu_leaves_the_bytes_that_vulkan_does(seed):
    program = GlslProgram(seed, scalars=("float", "float", "uint", "int"))
    module = oracles.glslc(program.source, *["-O"] * (seed % 2))
    expected = layouts.execute(module)
    spvkit.run(module, *FOR_WGSL)
    assert not oracles.complaint(module, "vulkan1.1", program.flags)
    assert not spvkit.run(module, *FOR_WGSL).changed
    for code in (module, spvkit.to_wgsl(module)):
        assert layouts.differences(webgpu.execute(code, layouts.BUFFERS), expected) == []


def test_the_corpus_comes_out_natural_and_valid_or_is_left_alone():
    entries = corpus.entries() or pytest.skip("there is no corpus: set SPVKIT_CORPUS")
    changed = 0
    for entry in (entry for entry in entries if entry.is_valid):
        module = spvkit.load(entry.path, env=entry.env)
        before = bytes(module)
        if not layouts.faults(module):
            spvkit.run(module, *PASSES)
            assert bytes(module) == before, entry.path
        elif module.find("OpTypeUntypedPointerKHR"):
            with pytest.raises(spvkit.RefusalError, match="untyped-pointer"):
                spvkit.run(module, *PASSES)
        else:
            layouts.rewrite(module, env=entry.env, run=None)
            changed += 1
    assert changed
