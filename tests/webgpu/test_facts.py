"""The host's report is the same however the passes were run."""

from contextlib import suppress

import pytest

import spvkit
from support import cases, oracles
from support.resources import OUT, shader

DECLARATIONS = """
layout(binding = 1) coherent buffer Shared { uint flag; };
layout(binding = 2) uniform sampler2D images[2];
layout(push_constant) uniform P { uint index; };
layout(constant_id = 3) const uint N = 2;
shared uint scratch[N];"""
BODY = "scratch[index] = flag; words[0] = scratch[0] + uint(textureLod(images[1], vec2(0), 0).x);"
PASSES = (
    "convert-push-constants",
    "drop-coherence",
    "freeze-spec-constants",
    "split-descriptor-arrays",
    "split-combined-samplers",
)


def host(module):
    return spvkit.legalize(module, "webgpu").host


@pytest.fixture
def module():
    return shader(OUT + DECLARATIONS, BODY)


@pytest.mark.parametrize("passes", [*((one,) for one in PASSES[:-1]), (*PASSES, "compact-ids")])
def test_passes_that_run_before_the_target_are_reported(module, passes):
    [result] = spvkit.translate(module, target="webgpu", passes=passes)
    wanted = host(module.copy())
    assert [one.key for one in wanted.resources][-1] == "push-constants"
    assert wanted.differences
    assert result.host == wanted
    spvkit.run(module, *passes)
    assert host(module.copy()) == wanted


def test_a_second_translation_reports_the_same(module):
    assert host(module) == host(module)


def test_a_rollback_takes_its_facts_back(module):
    wanted = host(module.copy())
    with suppress(KeyError), module.transaction():
        spvkit.run(module, *PASSES)
        raise KeyError
    assert not module.facts(object)
    assert host(module) == wanted


def test_a_library_keeps_linkage():
    module = cases.compute()
    module.require_capability("Linkage")
    module.erase(*module.find("OpExecutionMode", "OpEntryPoint"))
    spvkit.run(module, "trim-capabilities")
    oracles.assert_valid(module, "spv1.3")
