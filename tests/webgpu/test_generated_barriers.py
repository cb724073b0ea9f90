"""The uniformity analysis and its repairs, on generated programs."""

import pytest

import spvkit
from spvkit import _native
from spvkit.webgpu import Options
from support import barrier_programs, chromium, oracles, webgpu
from support.barrier_programs import GROUPS
from support.binaries import pack
from support.sampling import sample

BATCH = 50


def legalized(seed):
    """Both levels of optimization meet both ways to legalize."""
    module = barrier_programs.module(seed)
    spvkit.legalize(module, "webgpu", options=Options(wgsl_only=seed % 8 < 6))
    return module


@pytest.mark.parametrize("seed", range(40))
def test_a_program_leaves_the_same_bytes_everywhere(seed):
    buffers = barrier_programs.buffers(seed)
    expected = oracles.execute_buffers(barrier_programs.module(seed), buffers, groups=GROUPS)
    assert expected != buffers
    assert webgpu.execute(spvkit.to_wgsl(legalized(seed)), buffers, groups=GROUPS) == expected


@pytest.mark.parametrize("first", range(0, sample(150, 500), BATCH))
def test_the_analysis_agrees_with_chromium_and_the_repairs_satisfy_it(first):
    uniform = 0
    for seed in range(first, first + BATCH):
        module = legalized(seed)
        plain = _native.write_wgsl(module._handle, skip_uniformity_repair=True)
        said = chromium.complaint(plain.text)
        assert plain.is_uniform == (said is None), f"seed {seed}: {said}"
        uniform += plain.is_uniform
        repaired = _native.write_wgsl(module._handle).text
        if plain.is_uniform:
            assert repaired == plain.text, f"seed {seed}"
        else:
            assert "uniform" in said, f"seed {seed}"
            assert chromium.complaint(repaired) is None, f"seed {seed}"
    assert BATCH // 5 <= uniform <= BATCH - BATCH // 5


@pytest.mark.parametrize("varying_exit", ["", "if (words[id] == 99u) return;"])
def test_an_atomic_counter_decides_a_barrier(varying_exit):
    """A uniform load is enough, until a varying exit calls for predication as well."""
    module = oracles.glsl(f"""
        layout(local_size_x = 16) in;
        layout(binding = 0) buffer Data {{ uint words[]; }};
        shared uint count, tile[16];
        void main() {{
            uint id = gl_LocalInvocationIndex;
            if (id == 0u) count = 0u;
            barrier();
            atomicAdd(count, words[id]);
            barrier();
            if (count > 9u) {{
                {varying_exit}
                tile[id] = words[id];
                barrier();
                words[id] = tile[15u - id];
            }}
        }}""")
    spvkit.legalize(module, "webgpu", options=Options(wgsl_only=True))
    text = spvkit.to_wgsl(module)
    assert "workgroupUniformLoad(&count)" in text
    assert ("resume_at" in text) == bool(varying_exit)
    assert webgpu.execute(text, {0: pack(range(16))})[0] == pack(range(15, -1, -1))
