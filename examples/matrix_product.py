"""Multiplies matrices of any size, a tile at a time through workgroup memory."""

import numpy as np

from spvkit import gpu
from spvkit.build import Kernel, array, f32, struct, u32

TILE = 8


def build():
    kernel = Kernel(local_size=(TILE, TILE))
    left = kernel.storage_buffer(f32, binding=0, readonly=True)
    right = kernel.storage_buffer(f32, binding=1, readonly=True)
    product = kernel.storage_buffer(f32, binding=2)
    size = kernel.push_constants(struct(rows=u32, inner=u32, columns=u32))
    left_tile = kernel.workgroup_memory(array(array(f32, TILE), TILE))
    right_tile = kernel.workgroup_memory(array(array(f32, TILE), TILE))

    with kernel.main() as f:
        column, row = f.global_id.xy
        x, y = f.local_id.xy

        def fetch(tile, matrix, row, column, rows, columns):
            with f.if_((row < rows) & (column < columns)):
                tile[y, x] = matrix[row * columns + column]
            with f.else_():
                tile[y, x] = 0

        total = f.var(f32, 0)
        with f.range(0, size.inner, TILE) as start:
            fetch(left_tile, left, row, start + x, size.rows, size.inner)
            fetch(right_tile, right, start + y, column, size.inner, size.columns)
            f.barrier()
            with f.range(TILE) as k:
                total.set(total.get() + left_tile[y, k] * right_tile[k, x])
            f.barrier()
        with f.if_((row < size.rows) & (column < size.columns)):
            product[row * size.columns + column] = total.get()
    return kernel.build()


def multiply(left, right, device=None):
    """Return the product of two matrices of float32."""
    (rows, inner), (_, columns) = left.shape, right.shape
    return gpu.dispatch_arrays(
        build(),
        {0: left, 1: right, 2: np.zeros((rows, columns), np.float32)},
        groups=(-(-columns // TILE), -(-rows // TILE)),
        push_constants=np.array([rows, inner, columns], np.uint32),
        device=device,
    )[2]


if __name__ == "__main__":
    random = np.random.default_rng(0)
    a, b = random.random((100, 70), np.float32), random.random((70, 45), np.float32)
    print(f"largest difference from NumPy: {np.abs(multiply(a, b) - a @ b).max():.1e}")
