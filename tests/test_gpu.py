"""`spvkit.gpu`, on lavapipe."""

import os
import struct
import subprocess
import sys
from array import array

import pytest

import spvkit
from spvkit import gpu
from support import cases, oracles
from support.binaries import pack, unpack

GLSL = """#version 450
layout(local_size_x = 2) in;
layout(set = 0, binding = 0) buffer Data { uint words[]; };
layout(set = 2, binding = 3) uniform Scale { uint scale; };
layout(push_constant) uniform Push { uint offset; };
layout(constant_id = 1) const int bias = 100;
layout(constant_id = 2) const float weight = 1.0;
layout(constant_id = 3) const bool flip = false;
void main() {
    uint i = gl_GlobalInvocationID.x;
    uint value = words[i] * scale + offset + uint(bias) + uint(weight * 2.0);
    words[i] = flip ? ~value : value;
}
"""


@pytest.fixture(scope="module")
def module():
    return oracles.glslc(GLSL, env="vulkan1.0")


def dispatch(module, **changes):
    call = {
        "buffers": {0: array("I", [1, 2, 3, 4, 5]), (2, 3): pack([10])},
        "push_constants": struct.pack("<I", 5),
        "groups": 2,
    }
    return gpu.dispatch(module, device=oracles.lavapipe(), **call | changes)


def test_buffers_push_constants_and_groups(module):
    results = dispatch(module)
    assert unpack(results[0]) == [117, 127, 137, 147, 5]
    assert results[2, 3] == pack([10])


def test_specialization_constants(module):
    results = dispatch(module, specialization={1: -15, 2: 3.5, 3: True}, groups=(1, 1, 1))
    assert unpack(results[0]) == [2**32 - 8, 2**32 - 18, 3, 4, 5]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"buffers": {0: pack([1])}}, "binding 3"),
        ({"push_constants": b""}, "push"),
        ({"specialization": {9: 1}}, "9"),
        ({"entry_point": "other"}, "other"),
        ({"groups": -1}, "out of range"),
        ({"groups": (1, 1, 1, 1)}, "three"),
        ({"timeout": 0}, "more than 0"),
        ({"timeout": float("nan")}, "more than 0"),
        ({"buffers": {(0, 0, 0): pack([1])}}, "key"),
    ],
)
def test_a_wrong_call_is_refused(module, changes, words):
    with pytest.raises(spvkit.Error, match=words):
        dispatch(module, **changes)


def test_a_wrong_type_is_named(module):
    with pytest.raises(TypeError, match=r"spvkit\.load"):
        gpu.dispatch(bytes(module), {})
    with pytest.raises(TypeError, match=r"gpu\.Device"):
        gpu.dispatch(module, {}, device="llvmpipe")
    with pytest.raises(TypeError, match="integer"):
        dispatch(module, groups=1.5)


def test_a_module_that_fails_check_never_reaches_the_driver():
    with pytest.raises(spvkit.CheckError):
        gpu.dispatch(cases.load("control-flow/two-entry-loop"), {0: bytes(8)})


def test_devices_are_listed_and_chosen_by_name():
    assert oracles.lavapipe().name in gpu.device_names()
    with pytest.raises(spvkit.GpuUnavailableError, match="llvmpipe"):
        gpu.Device("no such device")


def test_without_a_driver_only_dispatch_fails(tmp_path):
    script = """
import sys, spvkit, spvkit.gpu
module = spvkit.load(sys.argv[1])
spvkit.legalize(module)
try:
    spvkit.gpu.dispatch(module, {0: bytes(8)})
except spvkit.GpuUnavailableError as error:
    print(error)
"""
    nowhere = dict.fromkeys(("VK_DRIVER_FILES", "VK_ICD_FILENAMES"), str(tmp_path / "none.json"))
    command = [sys.executable, "-c", script, cases.paths("control-flow")[0]]
    said = subprocess.check_output(command, env=os.environ | nowhere, text=True)
    assert "Vulkan" in said
    assert "install" in said.lower()
