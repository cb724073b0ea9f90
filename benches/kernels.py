"""How long llama.cpp's kernels run in wgpu once translated, against the originals, on lavapipe."""

import os
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from statistics import median

import numpy as np
import wgpu
from wgpu.backends.wgpu_native.extras import set_instance_extras

from spvkit import webgpu
from support import kernels
from support.kernel_calls import dequantize, matrix_product, matrix_vector, quantize
from support.kernels import Call
from timing import best_times, print_table

_MARK = 2
_SECONDS, _ROUNDS = 1, 3
_Y, _Z = 1, 2
_VECTOR = partial(matrix_vector, rows=256, columns=4096)
_PRODUCT = partial(matrix_product, rows=128, tokens=64, columns=1024)
# Each call, and the axis along which more workgroups repeat its work.
_PLAIN = [(partial(_VECTOR, "f32"), _Y), (partial(_PRODUCT, "f32", "f32", "_fp32"), _Z)]
_QUANTIZED = [
    *((partial(_VECTOR, one), _Y) for one in ("q4_0", "q5_1", "q8_0", "q4_k", "q6_k", "iq4_nl")),
    *((partial(_VECTOR, one, "q8_1"), _Y) for one in ("q4_0", "q4_k")),
    *((partial(_PRODUCT, one), _Z) for one in ("q4_0", "q6_k")),
    (partial(_PRODUCT, "q4_0", "q8_1"), _Z),
    *((partial(dequantize, one, rows=256), _Y) for one in ("q4_0", "q8_0")),
    (partial(quantize, "q8_1", rows=64), _Y),
]


def report() -> None:
    if not kernels.FOLDER.is_dir():
        print("\nThere are no kernels: set SPVKIT_KERNELS.")
        return
    # Threads that wait for one another would count as work.
    os.environ["LP_NUM_THREADS"] = "1"
    ratios = []

    def rows():
        for make, axis in (*_PLAIN, *_QUANTIZED):
            call = make()
            original, translated = _times(call, axis)
            ratios.append(ratio := translated / original)
            met = "" if (make, axis) in _PLAIN else "yes" if ratio <= _MARK else "**no**"
            times = (f"{seconds * 1000:.2f} ms" for seconds in (original, translated))
            yield f"`{call.kernel}`", *times, f"{ratio:.2f}", met

    print_table(("Kernel", "Original", "Translated", "Ratio", f"At most {_MARK}"), rows())
    print(f"\nThe median ratio of the quantized kernels is {median(ratios[len(_PLAIN) :]):.2f}.")


def _times(call: Call, axis: int) -> tuple[float, float]:
    """Return each side's CPU time for the call, as what repeating it adds to a dispatch."""
    sides = (
        kernels.on_vulkan,
        _pipeline(call, *kernels.translate(call.kernel, "wgpu", call.constants)),
    )
    # These first runs also put the machine code in Mesa's cache.
    expected, found = (run(call) for run in sides)
    if expected.dtype.names:
        np.testing.assert_array_equal(found, expected)
    else:
        np.testing.assert_allclose(found, expected, atol=abs(expected).max() * kernels.TOLERANCE)
    started = time.process_time()
    sides[1](_repeated(call, axis, 8))
    count = 2 + int(8 * _SECONDS / (time.process_time() - started))
    works = [partial(run, one) for run in sides for one in (call, _repeated(call, axis, 1 + count))]
    once, often, translated_once, translated_often = best_times(works, _ROUNDS)
    return (often - once) / count, (translated_often - translated_once) / count


def _repeated(call: Call, axis: int, count: int) -> Call:
    return replace(call, groups=(*call.groups[:axis], count, *call.groups[axis + 1 :]))


@cache
def _device() -> wgpu.GPUDevice:
    set_instance_extras(backends=["Vulkan"])
    adapters = wgpu.gpu.enumerate_adapters_sync()
    adapter = next(one for one in adapters if "llvmpipe" in one.info["device"])
    return adapter.request_device_sync(required_features=["shader-f16"])


def _pipeline(call: Call, code: str, host: webgpu.HostReport) -> Callable[[Call], np.ndarray]:
    """Return a function that runs the call in wgpu, with the workgroups of the one it is given."""
    device = _device()
    buffers = {
        place: device.create_buffer_with_data(data=data, usage="STORAGE|UNIFORM|COPY_SRC")
        for place, data in kernels.bound_buffers(call, host).items()
    }
    [entries] = webgpu.bind_group_layouts(host)
    layout = device.create_bind_group_layout(entries=entries)
    bound = [{"binding": at, "resource": {"buffer": one}} for (_, at), one in buffers.items()]
    group = device.create_bind_group(layout=layout, entries=bound)
    pipeline = device.create_compute_pipeline(
        layout=device.create_pipeline_layout(bind_group_layouts=[layout]),
        compute={"module": device.create_shader_module(code=code)},
    )

    def run(repeated: Call) -> np.ndarray:
        encoder = device.create_command_encoder()
        compute = encoder.begin_compute_pass()
        compute.set_pipeline(pipeline)
        compute.set_bind_group(0, group)
        compute.dispatch_workgroups(*repeated.groups)
        compute.end()
        device.queue.submit([encoder.finish()])
        return call.result(device.queue.read_buffer(buffers[0, call.output]))

    return run
