"""Chromium as an oracle: it is asked, it can disagree, and it recovers from a hang."""

import pytest

from support import chromium, webgpu
from support.binaries import pack

WORDS = {0: pack([1, 0])}


def kernel(body, header="", size=1):
    return f"""{header}
        @group(0) @binding(0) var<storage, read_write> words: array<u32>;
        @compute @workgroup_size({size}) fn main() {{ {body} }}"""


def test_what_only_chromium_rejects_is_a_complaint():
    code = kernel("if words[0] == 1 { workgroupBarrier(); }")
    assert "uniform control flow" in chromium.complaint(code)
    assert "uniform control flow" in webgpu.complaint(code)
    assert "uniform control flow" in webgpu.pipeline_complaint(code)
    with pytest.raises(chromium.ChromiumError, match="uniform control flow"):
        webgpu.execute(code, WORDS)
    assert chromium.complaint(kernel("workgroupBarrier();")) is None


def test_results_that_differ_in_one_bit_fail():
    # Chromium rounds this literal twice.
    with pytest.raises(AssertionError, match="differ"):
        webgpu.execute(kernel("words[1] = bitcast<u32>(7.038531e-26f);"), WORDS)


def test_a_dispatch_takes_overrides_by_id_and_by_name():
    code = kernel("words[1] = a + b_c;", "@id(3) override a = 1u; override b_c = 2u;")
    assert chromium.dispatch(code, WORDS, constants={3: 10, "b_c": 5}) == {0: pack([1, 15])}


def test_a_device_has_only_the_features_asked_for():
    code = kernel("words[1] = subgroupAdd(1u);", "enable subgroups;", size=4)
    assert chromium.dispatch(code, WORDS, features=["subgroups"]) == {0: pack([1, 4])}
    assert "subgroups" in chromium.complaint(code, features=[])


def test_f16_runs_whether_or_not_chromium_has_it():
    code = kernel("words[1] = u32(f16(words[0]) * 3h);", "enable f16;")
    assert webgpu.execute(code, WORDS) == {0: pack([1, 3])}


def test_a_hung_browser_is_restarted():
    endless = kernel("while words[0] != 0 { words[1] += 1; }")
    with pytest.raises(chromium.ChromiumError, match="Chromium hung"):
        chromium.dispatch(endless, WORDS, timeout=1)
    assert chromium.dispatch(kernel("words[1] = 7;"), WORDS) == {0: pack([1, 7])}
