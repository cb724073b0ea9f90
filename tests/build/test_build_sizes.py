"""Specialization constants as sizes, run on lavapipe against Python."""

import numpy as np
import pytest

import spvkit
from spvkit.build import Kernel, array, bool_, i32, struct, u8, u32
from support.building import run


def block_sums(env="vulkan1.1"):
    """Each invocation sums `each` numbers, and the workgroup adds up those sums."""
    kernel = Kernel(target=env)
    width = kernel.specialization_constant(u32, 4, id=0, name="width")
    each = kernel.specialization_constant(i32, 2, id=1, name="each")
    kernel.local_size = width
    given, sums = (kernel.storage_buffer(u32, binding=binding) for binding in (0, 1))
    partial = kernel.workgroup_memory(array(u32, width + 1))
    with kernel.main() as f:
        own = f.var(array(u32, each))
        with f.range(own.length, unroll=True) as n:
            own[n] += given[f.global_id.x * own.length + n]
        total = f.var(u32)
        with f.range(each) as n:
            total += own[n]
        partial[f.local_index + 1] = total.get()
        f.barrier()
        with f.if_(f.local_index == 0), f.range(1, partial.length) as n:
            sums[f.workgroup_id.x] += partial[n]
    return kernel


@pytest.mark.parametrize("env", ["vulkan1.0", "vulkan1.1", "vulkan1.3"])
@pytest.mark.parametrize("constants", [{}, {0: 48, 1: 5}])
def test_the_workgroup_and_its_arrays_follow_their_constants(env, constants):
    given = np.arange(3 * constants.get(0, 4) * constants.get(1, 2), dtype="u4") ** 2
    buffers = {0: given, 1: np.zeros(3, "u4")}
    got = run(block_sums(env), buffers, env, groups=3, specialization=constants)
    assert got[1].tolist() == given.reshape(3, -1).sum(1).tolist()


FORMULAS = [
    lambda n, k: n * n + 1,
    lambda n, k: (n + 3) // 4,
    lambda n, k: 50 - n % 4,
    lambda n, k: (1 << n) >> 2,
    lambda n, k: (n + 7) & ~7 | 1 ^ n,
    lambda n, k: n**2,
    lambda n, k: -(k // 2),
    lambda n, k: k % 5 + 1,
]


@pytest.mark.parametrize(("first", "second"), [(3, -7), (6, -10)])
def test_arithmetic_gives_a_size_inside_a_function_and_outside(first, second):
    kernel = Kernel()
    n = kernel.specialization_constant(u32, 2, id=0)
    k = kernel.specialization_constant(i32, -1, id=1)
    is_wide = kernel.specialization_constant(bool_, False, id=2)
    data = kernel.storage_buffer(u32, binding=0)
    outside = [array(u32, formula(n, k)) for formula in FORMULAS]
    with kernel.main() as f:
        assert [array(u32, formula(n, k)) for formula in FORMULAS] == outside
        more = [
            u32(u8(n + 380)),
            f.select(is_wide, n * 2, n),
            f.glsl("Max", n, 4),
            f.glsl("Min", -k, 8),
            u32(k + 20),
        ]
        for index, type in enumerate([*outside, *(array(u32, one) for one in more)]):
            place = f.var(type)
            place[-1] = place.length
            data[index] = place.get()[-1] + type()[0]
    got = run(kernel, {0: np.zeros(13, "u4")}, specialization={0: first, 1: second, 2: True})
    more = [(first + 380) % 256, first * 2, max(first, 4), min(-second, 8), second + 20]
    assert got[0].tolist() == [*(formula(first, second) for formula in FORMULAS), *more]


def test_each_dimension_may_be_computed_and_arrays_may_nest():
    kernel = Kernel()
    side = kernel.specialization_constant(u32, 1, id=7)
    kernel.local_size = side * 2, 3, side
    x, y, z = kernel.local_size
    data = kernel.storage_buffer(u32, binding=0)
    shared = kernel.workgroup_memory(struct(tile=array(array(u32, x), y * z)))
    with kernel.function(array(u32, x), returns=u32) as last:
        last.return_(last.parameters[0][-1])
    with kernel.main() as f:
        row = f.local_id.z * y + f.local_id.y
        shared.tile[row, f.local_id.x] = f.local_index
        f.barrier()
        data[f.local_index] = last(shared.tile[row])
    got = run(kernel, {0: np.zeros(24, "u4")}, specialization={7: 2})
    assert got[0].tolist() == [n | 3 for n in range(24)]


def test_a_size_of_zero_never_reaches_the_driver():
    buffers = {0: np.zeros(8, "u4"), 1: np.zeros(1, "u4")}
    for constants, message in (({0: 0}, "dimension of 0"), ({1: 0}, "length of 0")):
        with pytest.raises(spvkit.Error, match=message):
            run(block_sums(), buffers, specialization=constants)
