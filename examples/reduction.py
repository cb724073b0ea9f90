"""Sums floats: each workgroup adds up its share in a tree, in workgroup memory."""

import numpy as np

from spvkit import gpu
from spvkit.build import Kernel, array, f32

SIZE = 64


def build():
    kernel = Kernel(local_size=SIZE)
    numbers = kernel.storage_buffer(f32, binding=0, readonly=True)
    sums = kernel.storage_buffer(f32, binding=1)
    partial = kernel.workgroup_memory(array(f32, SIZE))
    with kernel.main() as f:
        lane = f.local_index
        total = f.var(f32, 0)
        with f.range(f.global_id.x, numbers.length, f.num_workgroups.x * SIZE) as i:
            total.set(total.get() + numbers[i])
        partial[lane] = total.get()

        half = f.var(lane.type, SIZE // 2)
        with f.while_(lambda: half.get() > 0):
            f.barrier()
            with f.if_(lane < half.get()):
                partial[lane] += partial[lane + half.get()]
            half.set(half.get() // 2)
        with f.if_(lane == 0):
            sums[f.workgroup_id.x] = partial[0]
    return kernel.build()


def reduce(numbers, device=None):
    """Return the sum of an array of float32 that is not empty."""
    module = build()
    for groups in (32, 1):
        buffers = {0: numbers, 1: np.zeros(groups, np.float32)}
        numbers = gpu.dispatch_arrays(module, buffers, groups=groups, device=device)[1]
    return numbers[0]


if __name__ == "__main__":
    data = np.random.default_rng(0).random(100_000, np.float32)
    print(f"shader: {reduce(data):.2f}, NumPy: {data.sum():.2f}")
