"""Augmented assignment, float atomics and unroll hints."""

import operator

import numpy as np
import pytest

import spvkit
from spvkit.build import Kernel, array, f32, i32, matrix, struct, u32, vector
from spvkit.webgpu import Options
from support import webgpu
from support.building import run

NAMES = ["add", "sub", "mul", "floordiv", "mod", "pow", "and", "or", "xor", "lshift", "rshift"]


def test_each_augmented_assignment_stores_in_each_kind_of_place():
    kernel = Kernel()
    data = kernel.storage_buffer(array(i32, 3), binding=0)
    shared = kernel.workgroup_memory(i32)
    with kernel.main() as f:
        for row, name in enumerate(NAMES):
            shared.set(data[row, 1])
            places = [f.var(i32, data[row, 0]), shared, data.at(row, 2)]
            with f.range(2):
                for place in places:
                    assert getattr(operator, f"i{name}")(place, 3) is place
            data[row, 0], data[row, 1] = places[0].get(), shared.get()
    got = run(kernel, {0: np.int32([[-7, 10, 5]] * len(NAMES))})[0]
    for name, row in zip(NAMES, got.tolist(), strict=True):
        update = getattr(operator, f"i{name}")
        assert row == [update(update(start, 3), 3) for start in (-7, 10, 5)], name


def test_elements_members_and_components_are_updated_in_a_loop():
    vec2 = vector(f32, 2)
    kernel = Kernel()
    data = kernel.storage_buffer(struct(at=vec2, mass=f32, rest=array(f32, 3)), binding=0)
    with kernel.main() as f:
        point, sums = f.var(vec2, (1, 2)), [f.var(f32, 64)]
        with f.range(3) as n:
            point @= matrix(f32, 2, 2)((0, 1), (2, 0))
            point.x += 1
            sums[0] /= 2
            step = f32(0)
            step += f32(n)
            data[0].mass += step
            data[0].rest[n] -= step
            data[0]["at"] += point.get()
        data[0].mass *= sums[0].get()
    x, y, total = 1, 2, np.zeros(2)
    for _ in range(3):
        x, y = y + 1, 2 * x
        total += x, y
    assert run(kernel, {0: np.zeros(6, "f4")})[0].tolist() == [*total, 3 * 8, 0, -1, -2]


@pytest.mark.parametrize(
    ("unroll", "control"),
    [(None, ("None",)), (True, ("Unroll",)), (False, ("DontUnroll",)), (2, ("PartialCount", 2))],
)
def test_each_loop_takes_an_unroll_hint(unroll, control):
    kernel = Kernel(target="vulkan1.2")
    data = kernel.storage_buffer(u32, binding=0)
    with kernel.main() as f:
        with f.range(5, unroll=unroll) as n:
            data[0] += n
        with f.while_(lambda: data[1] < 10, unroll=unroll):
            data[1] += 3
        with f.loop(unroll=unroll):
            data[2] += 4
            with f.if_(data[2] > 5):
                f.break_()
    assert [merge.operands[2:] for merge in kernel.build().find("OpLoopMerge")] == [control] * 3
    assert run(kernel, {0: np.zeros(3, "u4")}, "vulkan1.2")[0].tolist() == [10, 12, 8]


def test_float_atomics_add_up_on_vulkan_and_on_webgpu():
    kernel = Kernel(16)
    totals, shared = kernel.storage_buffer(f32, binding=0), kernel.workgroup_memory(f32)
    with kernel.main() as f:
        with f.if_(f.local_index == 0):
            shared.set(0)
        f.barrier()
        f.atomic_add(totals.at(0), f32(f.global_id.x) / 4)
        f.atomic_add(shared, -0.5)
        f.barrier()
        f.atomic_add(totals.at(1), shared.get())
    start, expected = np.float32([1, 0]), [1 + sum(range(48)) / 4, 48 * -8]
    assert run(kernel, {0: start}, groups=3)[0].tolist() == expected
    module = kernel.build()
    spvkit.legalize(module, "webgpu", options=Options(wgsl_only=True))
    got = webgpu.execute(spvkit.to_wgsl(module), {0: start.tobytes()}, groups=3)
    assert np.frombuffer(got[0], "f4").tolist() == expected
