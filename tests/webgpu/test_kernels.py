"""llama.cpp's kernels compile, and compute in Chromium and in wgpu what they do on Vulkan.

With SPVKIT_FULL=1 the tests take every kernel and call, and otherwise a sample.
"""

import numpy as np
import pytest

import spvkit
from support import chromium, kernels, quantized, webgpu
from support.kernel_calls import (
    dequantize,
    flash_attention,
    layer_norm,
    matrix_product,
    matrix_vector,
    quantize,
    rms_norm,
    softmax,
)
from support.sampling import IS_FULL

SMALL_FORMATS = "q4_0", "q5_1", "q8_0", "iq4_nl"
SAMPLE = [
    (dequantize, "q5_1"),
    (dequantize, "iq4_nl"),
    (quantize, "q4_0"),
    (quantize, "q8_1"),
    (matrix_vector, "q6_k"),
    (matrix_vector, "q4_0", "f16", "_subgroup"),
    (matrix_vector, "q4_k", "q8_1"),
    (matrix_product, "q8_0", "q8_1"),
    (rms_norm, "partials"),
    (flash_attention, "q8_0"),
    (flash_attention, "f16", "_f16acc"),
]
# The dequantization kernels of q4_k and q6_k would take lavapipe minutes to compile.
EVERY_CALL = [
    *((dequantize, one) for one in SMALL_FORMATS),
    *((quantize, one) for one in ("q4_0", "q8_0", "q8_1")),
    *((make, one) for make in (matrix_vector, matrix_product) for one in quantized.BLOCKS),
    *(
        (make, one, "q8_1")
        for make in (matrix_vector, matrix_product)
        for one in ("q4_0", "q5_1", "q8_0", "q4_k")
    ),
    (matrix_product, "q5_1", "f16", "_aligned_f16acc"),
    *((flash_attention, one) for one in ("f16", "q4_0", "q5_1")),
    (flash_attention, "q4_0", "_f16acc"),
]
CALLS = list(dict.fromkeys([*SAMPLE, *EVERY_CALL])) if IS_FULL else SAMPLE
# Those that need 512 invocations, where Chromium's adapter has 256.
WGPU_CALLS = [(layer_norm,), (rms_norm,)] if IS_FULL else [(layer_norm,)]

KERNEL_COUNT, LEAST_SHARE = 1599, 0.98
# A prime, since the kernels come in families whose sizes are small numbers.
SAMPLE_STEP = 29


def calls(found):
    def name(case):
        return "-".join([case[0].__name__, *(one.strip("_") for one in case[1:])])

    return pytest.mark.parametrize("case", found, ids=name)


def assert_close(found, expected, tolerance, where):
    """Quantized blocks must be the same bytes."""
    if expected.dtype.names:
        assert found.tobytes() == expected.tobytes(), where
        return
    bound = tolerance * abs(expected).max()
    np.testing.assert_allclose(found, expected, rtol=0, atol=bound, equal_nan=False, err_msg=where)


def assert_same_results(call, places=kernels.SETTINGS, overrides=()):
    original = kernels.on_vulkan(call)
    # NumPy does not round to halves wherever a kernel does.
    assert_close(original, call.expected, kernels.HALF_TOLERANCE, "Vulkan, against NumPy")
    sums_halves = "f16acc" in call.kernel
    tolerance = kernels.HALF_TOLERANCE if sums_halves else kernels.TOLERANCE
    for where in places:
        assert_close(kernels.on_webgpu(call, where, overrides), original, tolerance, where)


@calls(CALLS)
def test_a_kernel_computes_what_it_does_on_vulkan(case):
    make, *arguments = case
    assert_same_results(make(*arguments))


@calls(WGPU_CALLS)
def test_a_kernel_with_large_workgroups_does_so_in_wgpu(case):
    assert_same_results(case[0](), places=["wgpu"])


def test_the_workgroup_size_of_softmax_can_be_set_in_the_pipeline():
    assert_same_results(softmax(), overrides=[0])


def test_the_tiles_of_a_matrix_product_can_be_set_in_the_pipeline():
    assert_same_results(matrix_product("q4_0"), overrides=[0, 1, 2, 3])


@pytest.mark.timeout(3600)
@pytest.mark.parametrize("where", kernels.SETTINGS)
def test_nearly_all_kernels_translate_and_none_is_then_rejected(where):
    names = kernels.names()
    assert len(names) == KERNEL_COUNT
    chosen, refused, rejected = names if IS_FULL else names[::SAMPLE_STEP], {}, {}
    for name in chosen:
        try:
            code, _ = kernels.translate(name, where)
        except spvkit.RefusalError as error:
            refused[name] = error.diagnostics[0].message
            continue
        if said := complaint(code, where):
            rejected[name] = said
    assert not rejected
    assert len(chosen) - len(refused) >= LEAST_SHARE * len(chosen), refused


def complaint(code, where):
    if where == "Chromium":
        return chromium.complaint(code, features=["subgroups"])
    return webgpu.WGPU.ask("create_module", code)[0]
