"""The builder's control flow, run on lavapipe against the same programs in Python."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import spvkit
from spvkit import gpu
from spvkit.build import Kernel, i8, i32, i64, u8, u32, u64
from support import oracles, structured

SEEDS = [*range(24), *(2654435761 * n % 2**32 for n in range(1, 9))]
both_exits = pytest.mark.parametrize("single_exit", [False, True])


def check(program, target="vulkan1.1", **options):
    module = structured.build(program, target=target, **options)
    oracles.assert_valid(module, target)
    assert not spvkit.run(module, "structurize").changed
    assert not module.functions[0].find("OpVariable")
    if options.get("single_exit"):
        assert all(len(one.find("OpReturn", "OpReturnValue")) == 1 for one in module.functions)
    expected = list(map(structured.as_python(program), SEEDS))
    assert list(oracles.execute(module, SEEDS, groups=len(SEEDS) // 8)) == expected


@both_exits
def test_random_programs_compute_what_python_does(single_exit):
    distinct = set()

    @settings(max_examples=280)
    @given(structured.programs(), st.booleans(), st.sampled_from(["vulkan1.1", "vulkan1.3"]))
    def run(program, in_helper, target):
        check(program, target, single_exit=single_exit, in_helper=in_helper)
        distinct.add((repr(program), in_helper, target))

    run()
    assert len(distinct) >= 250


@both_exits
@pytest.mark.parametrize("depth", [1, 2, 3])
def test_each_jump_from_inside_switches(depth, single_exit):
    step = ("set", "a", "a + n * 3 + 1")
    jumps = [("a % 4 == 0", [("continue",)]), ("a % 5 == 0", [("break",)])]
    body = [step, ("if", [*jumps, ("a % 7 == 0", [("return",)])], None), step]
    for name in "nab"[:depth]:
        body = [("switch", "u32", name, [([1], [step]), ([0, 2, 3], body)]), step]
    inner = ("range", "b % 2", "c + 6", 1, False, body)
    check([("range", "c % 1", "c + 2", 1, False, [inner, step])], single_exit=single_exit)


@both_exits
@pytest.mark.parametrize(("count", "ending"), [(120, []), (60, [("return",)])])
def test_a_long_chain_of_arms_stays_shallow(count, ending, single_exit):
    arms = [
        (f"a % 130 * 7 % 130 == {n}", [("set", "c", f"c + {n}"), *ending]) for n in range(count)
    ]
    check([("if", arms, [("set", "b", "b + 1"), *ending])], single_exit=single_exit, in_helper=True)


def test_the_example_of_the_manual():
    kernel = Kernel(local_size=(64, 1, 1))
    data = kernel.storage_buffer(u32, binding=0)
    with kernel.main() as f:
        i = f.global_id.x
        total = f.var(u32, 0)
        with f.range(data[i]) as n:
            with f.if_(n % 3 == 0):
                f.continue_()
            with f.if_(total.get() > 900):
                f.return_()
            with f.if_(n * n > 50):
                f.break_()
            total.set(total.get() + n)
        data[i] = total.get()
    module = kernel.build()
    oracles.assert_valid(module)
    assert len(module.find("OpPhi")) == 3
    expected = [sum(n for n in range(min(stop, 8)) if n % 3) for stop in range(64)]
    assert list(oracles.execute(module, range(64))) == expected


def test_a_later_condition_runs_only_if_the_earlier_ones_fail():
    kernel = Kernel(4)
    data = kernel.storage_buffer(u32, binding=0)
    with kernel.main() as f:
        i = f.global_id.x

        def branching():
            with f.if_(i == 2):
                data[5] = 50
            return i == 2

        with f.if_(i == 0):
            data[i] = 10
        with f.elif_(f.atomic_add(data.at(4), 1) + i < 1):
            data[i] = 20
        with f.elif_(branching):
            data[i] = 30
        with f.else_():
            data[i] = 40
    oracles.assert_valid(kernel.build())
    assert list(oracles.execute(kernel.build(), [0] * 6)) == [10, 40, 30, 40, 3, 50]


def test_a_variable_in_a_loop_starts_afresh_each_turn():
    kernel = Kernel()
    data = kernel.storage_buffer(u32, binding=0)
    with kernel.main() as f, f.range(3) as n:
        count = f.var(u32)
        with f.range(n + 1):
            count.set(count.get() + 1)
        data[n] = count.get()
    assert list(oracles.execute(kernel.build(), [0] * 3)) == [1, 2, 3]


def summary(start, stop, step, inclusive):
    counted = range(start, stop + inclusive * (1 if step > 0 else -1), step) if step else ()
    return [len(counted), sum(counted) % 2**64]


def counting(f, *arguments, **options):
    count, total = f.var(u64), f.var(u64)
    with f.range(*arguments, **options) as n:
        count.set(count.get() + 1)
        total.set(total.get() + u64(n))
    return count.get(), total.get()


def edges(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    return low, high, [low, low + 1, low + 5, high // 2, high - 5, high - 1, high]


@pytest.mark.parametrize("inclusive", [False, True])
@pytest.mark.parametrize(("type", "dtype"), [(u8, "u1"), (i8, "i1"), (u32, "u4"), (i64, "i8")])
def test_ranges_stop_at_the_limits_of_their_type(type, dtype, inclusive):
    low, high, bounds = edges(dtype)
    steps = [0, 1, 2, 3, high // 2, high, *([-1, -3, low] if low else [])]
    literal_steps = [1, -1, 3, -2, high - low, low - high]
    for literal in [None, *literal_steps]:
        cases = itertools.product(bounds, bounds, [literal] if literal else steps)
        cases = [case for case in cases if abs(case[1] - case[0]) <= 300 * abs(case[2] or high)]
        kernel = Kernel()
        given, results = (
            kernel.storage_buffer(type, binding=0),
            kernel.storage_buffer(u64, binding=1),
        )
        with kernel.main() as f:
            i = f.global_id.x
            bounds_and_step = given[3 * i], given[3 * i + 1], literal or given[3 * i + 2]
            results[2 * i], results[2 * i + 1] = counting(f, *bounds_and_step, inclusive=inclusive)
        oracles.assert_valid(kernel.build())
        inputs = np.array([(*case[:2], 0 if literal else case[2]) for case in cases], dtype)
        buffers = {0: inputs, 1: np.zeros((len(cases), 2), "u8")}
        got = gpu.dispatch_arrays(
            kernel.build(), buffers, groups=len(cases), device=oracles.lavapipe()
        )
        assert got[1].tolist() == [summary(*case, inclusive) for case in cases]


@pytest.mark.parametrize(
    ("start", "stop", "step", "inclusive", "type"),
    [
        (0, 256, 1, False, u8),
        (0, 255, 1, True, u8),
        (250, 255, 4, False, u8),
        (9, -1, -1, False, u32),
        (9, -4, -2, False, None),
        (9, 0, -3, True, None),
        (2**31 - 3, 2**31 - 1, 1, True, i32),
    ],
)
def test_ranges_of_literals(start, stop, step, inclusive, type):
    kernel = Kernel()
    results = kernel.storage_buffer(u64, binding=0)
    with kernel.main() as f:
        results[0], results[1] = counting(f, start, stop, step, inclusive=inclusive, type=type)
    got = gpu.dispatch_arrays(kernel.build(), {0: np.zeros(2, "u8")}, device=oracles.lavapipe())
    assert got[0].tolist() == summary(start, stop, step, inclusive)


@both_exits
@pytest.mark.parametrize("minor", range(5))
def test_each_target_with_blocks_that_nothing_reaches(minor, single_exit):
    kernel = Kernel(target=f"vulkan1.{minor}", single_exit=single_exit)
    data = kernel.storage_buffer(u32, binding=0)
    with kernel.main() as f:
        with f.loop():
            data[0] += 1
        with f.if_(data[1] > 0):
            data[2] = 3
    module = kernel.build()
    oracles.assert_valid(module, f"vulkan1.{minor}")
    assert len(module.find("OpStore")) == 1


def test_two_kernels_can_be_written_at_once():
    kernels = [Kernel(), Kernel()]
    one, other = (kernel.storage_buffer(u32, binding=0) for kernel in kernels)
    with kernels[0].main() as f, kernels[1].main() as g, f.range(3) as n, g.range(4) as m:
        one[0] += n
        other[0] += m
    assert [oracles.execute(kernel.build(), [0])[0] for kernel in kernels] == [3, 6]


@both_exits
def test_statements_after_a_jump_are_dropped(single_exit):
    step = ("set", "a", "a * 3 + 1")
    dead = [step, ("if", [("a % 2 == 0", [("return",), step])], None), ("break",), step]
    arms = [(f"a % 5 == {n}", [step, (jump,), *dead]) for n, jump in enumerate(("break", "return"))]
    switch = ("switch", "u32", "a", [([1], [("continue",), *dead]), ([2], [("break",), *dead])])
    body = [step, ("if", arms, None), switch, step, ("continue",), *dead]
    check([("range", "c % 1", "c + 4", 1, False, body)], single_exit=single_exit)


def test_other_natural_spellings():
    kernel = Kernel()
    data = kernel.storage_buffer(u32, binding=0)
    with kernel.function(u32, returns=u32) as double:
        double.return_(double.parameters[0] * 2)
    with kernel.main() as f, f.while_(True):
        with f.range(stop=6) as n, f.switch(n) as s:
            with s.case([0, 1], u32(5)):
                data[n] = double(n + 1)
            with s.case(range(2, 4)):
                data[n] = 7
        f.break_()
    assert list(oracles.execute(kernel.build(), [9] * 6)) == [2, 4, 7, 7, 9, 12]
