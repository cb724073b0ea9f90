"""`spvkit.gpu`, on lavapipe and under the validation layer."""

import gc
import os
import struct
import subprocess
import sys
from array import array

import pytest

import spvkit
from spvkit import gpu
from support import cases, oracles, validation_layer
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


@pytest.fixture(autouse=True)
def validated(monkeypatch, tmp_path, capfd):
    """Fail on any error that the layer reports, up to and including the closing of the device."""
    oracles.lavapipe()
    for name, value in validation_layer.environment(tmp_path).items():
        monkeypatch.setenv(name, value)
    yield
    # A caught exception may hold a device.
    gc.collect()
    assert not (said := validation_layer.errors(capfd)), said


def run(module, buffers, **options):
    """Dispatch on a device of its own, since a layer can only be given to a new one."""
    return gpu.dispatch(module, buffers, device=gpu.Device("llvmpipe"), **options)


def dispatch(module, **changes):
    call = {
        "buffers": {0: array("I", [1, 2, 3, 4, 5]), (2, 3): pack([10])},
        "push_constants": struct.pack("<I", 5),
        "groups": 2,
    }
    return run(module, **call | changes)


def test_buffers_push_constants_and_groups(module):
    results = dispatch(module)
    assert unpack(results[0]) == [117, 127, 137, 147, 5]
    assert results[2, 3] == pack([10])


def test_specialization_constants(module):
    results = dispatch(module, specialization={1: -15, 2: 3.5, 3: True}, groups=(1, 1, 1))
    assert unpack(results[0]) == [2**32 - 8, 2**32 - 18, 3, 4, 5]


def test_the_layer_is_listening(capfd):
    module = cases.compute(preamble='OpExtension "SPV_AMD_gcn_shader"')
    run(module, {0: bytes(8)})
    assert "VK_AMD_gcn_shader" in validation_layer.errors(capfd)


def test_reflection_data_from_hlsl():
    source = (cases.FOLDER / "vulkan/google-extension.hlsl").read_text()
    module = oracles.glslc(source, "-x", "hlsl", "-fhlsl-functionality1")
    assert "SPV_GOOGLE_hlsl_functionality1" in module.disassemble()
    assert unpack(run(module, {(1, 2): bytes(8)})[1, 2]) == [1, 0]


@pytest.mark.parametrize(
    ("extension", "capability"),
    [
        ("SPV_GOOGLE_decorate_string", "Shader"),
        ("SPV_GOOGLE_hlsl_functionality1", "Shader"),
        ("SPV_GOOGLE_user_type", "Shader"),
        ("SPV_EXT_physical_storage_buffer", "PhysicalStorageBufferAddresses"),
        ("SPV_KHR_shader_draw_parameters", "DrawParameters"),
        ("SPV_KHR_multiview", "MultiView"),
        ("SPV_KHR_16bit_storage", "StorageBuffer16BitAccess"),
        ("SPV_KHR_8bit_storage", "StorageBuffer8BitAccess"),
        ("SPV_KHR_variable_pointers", "VariablePointers"),
        ("SPV_KHR_integer_dot_product", "DotProduct"),
        ("SPV_EXT_shader_atomic_float_add", "AtomicFloat32AddEXT"),
    ],
)
def test_what_a_module_declares_is_enabled(extension, capability):
    preamble = f'OpCapability {capability}\nOpExtension "{extension}"'
    module = cases.compute("OpStore %out %n", preamble=preamble)
    assert unpack(run(module, {0: pack([7, 0])})[0]) == [7, 7]


def assert_runs_or_is_refused(module, reason):
    """Drivers differ in what they have. The layer objects if one is given what it lacks."""
    try:
        outcome = unpack(run(module, {0: pack([7, 0])})[0])
    except spvkit.GpuError as error:
        outcome = str(error)
    assert outcome == [7, 7] or reason in outcome


@pytest.mark.parametrize("width", [16, 32, 64])
@pytest.mark.parametrize("mode", ["DenormPreserve", "DenormFlushToZero", "RoundingModeRTZ"])
def test_a_float_control_is_honoured_or_refused(mode, width):
    module = cases.compute(
        "OpStore %out %n",
        preamble=f'OpCapability {mode}\nOpExtension "SPV_KHR_float_controls"',
        annotations=f"OpExecutionMode %main {mode} {width}",
    )
    assert_runs_or_is_refused(module, f"lacks the mode {mode} for {width}-bit floats")


def test_a_fused_multiply_add_is_enabled_or_refused():
    preamble = 'OpCapability FMAKHR\nOpExtension "SPV_KHR_fma"'
    assert_runs_or_is_refused(cases.compute("OpStore %out %n", preamble=preamble), "FMAKHR")


@pytest.mark.parametrize(
    ("scope", "size", "width"),
    [*(("Subgroup", size, 64) for size in (8, 12, 24)), ("Subgroup", 8, 1), ("Workgroup", 8, 64)],
)
def test_a_cooperative_matrix_fits_the_device_or_is_refused(scope, size, width):
    source = f"""
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#define MATRIX coopmat<uint, gl_Scope{scope}, {size}, {size}, gl_MatrixUseAccumulator>
layout(local_size_x = {width}) in;
layout(binding = 0) buffer Data {{ uint n, result; }};
void main() {{ MATRIX m = MATRIX(n); result = m[0]; }}"""
    assert_runs_or_is_refused(oracles.glsl(source, env="vulkan1.3"), "ooperative")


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
