"""Subgroup operations, and scopes by name, run on lavapipe against Python."""

import numpy as np
import pytest

from spvkit import build
from spvkit.build import Kernel, array, bool_, f32, i32, u32, vector
from support import oracles, webgpu
from support.building import run
from support.subgroups import translations

COUNT = 32
NUMBERS = [(7 * n * n + 3 * n) % 11 - 4 for n in range(COUNT)]


def per_lane(type, dtype, numbers, formula, is_active=lambda n: True):
    """Return, for each invocation that is active, the scalars that `formula(f, number)` gives."""
    kernel = Kernel(COUNT)
    given, results = (kernel.storage_buffer(type, binding=binding) for binding in (0, 1))
    with kernel.main() as f:
        index = f.subgroup_id * f.subgroup_size + f.subgroup_invocation_id
        with f.if_(is_active(index)):
            values = formula(f, given[index])
            for column, value in enumerate(values):
                results[index * len(values) + column] = type(value)
    buffers = {0: np.array(numbers, dtype), 1: np.zeros((COUNT, len(values)), dtype)}
    return [(n, row) for n, row in enumerate(run(kernel, buffers)[1].tolist()) if is_active(n)]


def around(n, size):
    return range(n - n % size, n - n % size + size)


def skips_some(n):
    return n % 5 != 0


@pytest.mark.parametrize("name", ["i32", "u32", "f32", "i64", "u16"])
def test_reductions_and_scans_combine_the_active_lanes(name):
    dtype, size = np.dtype(f"{name[0]}{int(name[1:]) // 8}"), oracles.lavapipe().subgroup_size
    numbers = np.array(NUMBERS).astype(dtype)
    is_float = dtype.kind == "f"
    low, high = (-np.inf, np.inf) if is_float else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    operations = {"add": (np.add, 0), "mul": (np.multiply, 1)}
    operations |= {"min": (np.minimum, high), "max": (np.maximum, low)}
    if not is_float:
        operations["and"] = np.bitwise_and, ~dtype.type(0)
        operations |= {"or": (np.bitwise_or, 0), "xor": (np.bitwise_xor, 0)}
    options = [{}, {"scan": "inclusive"}, {"scan": "exclusive"}, {"cluster": 2}, {"cluster": 4}]

    def formula(f, x):
        return [getattr(f, f"subgroup_{one}")(x, **how) for one in operations for how in options]

    for n, row in per_lane(getattr(build, name), dtype, numbers, formula, skips_some):
        lanes = around(n, size)
        groups = [lanes, range(lanes[0], n + 1), range(lanes[0], n), around(n, 2), around(n, 4)]
        assert row == [
            combine.reduce(numbers[list(filter(skips_some, group))], dtype=dtype, initial=identity)
            for combine, identity in operations.values()
            for group in groups
        ]


def test_votes_and_ballots_see_the_active_lanes():
    size = oracles.lavapipe().subgroup_size

    def formula(f, x):
        ballot, everyone = f.subgroup_ballot(x > 0), f.subgroup_ballot(True)
        return [
            *(f.subgroup_elect(), f.subgroup_broadcast_first(x), f.num_subgroups),
            *(f.subgroup_all(x > -4), f.subgroup_any(x > 5), f.subgroup_all_equal(x > -4)),
            *(f.subgroup_and(x > -4), f.subgroup_or(x > 5), f.subgroup_xor(x > 0)),
            *(ballot.x, f.subgroup_inverse_ballot(ballot)),
            f.subgroup_ballot_bit_extract(ballot, 2),
            *(f.subgroup_ballot_find_lsb(everyone), f.subgroup_ballot_find_msb(everyone)),
            *(
                f.subgroup_ballot_bit_count(ballot, scan=s)
                for s in (None, "inclusive", "exclusive")
            ),
        ]

    for n, row in per_lane(i32, "i4", NUMBERS, formula, skips_some):
        lane = n % size
        seen = {one % size: NUMBERS[one] for one in around(n, size) if skips_some(one)}
        votes = [one for one, x in seen.items() if x > 0]
        above = [x > -4 for x in seen.values()]
        assert row == [
            *(lane == min(seen), seen[min(seen)], COUNT // size),
            *(all(above), max(seen.values()) > 5, len(set(above)) == 1),
            *(all(above), max(seen.values()) > 5, len(votes) % 2),
            *(sum(1 << one for one in votes), lane in votes, 2 in votes, min(seen), max(seen)),
            *(sum(one < end for one in votes) for end in (size, lane + 1, lane)),
        ]


def test_lanes_trade_values():
    size = oracles.lavapipe().subgroup_size

    def formula(f, x):
        lane, last = f.subgroup_invocation_id, f.subgroup_size - 1
        return [
            *(f.subgroup_broadcast(x, 2), f.subgroup_broadcast(x, last)),
            *(f.subgroup_shuffle(x, i32(last - lane)), f.subgroup_shuffle_xor(x, 3)),
            f.select(lane >= 2, f.subgroup_shuffle_up(x, 2), x),
            f.select(lane < last, f.subgroup_shuffle_down(x, 1), x),
            f.subgroup_quad_broadcast(x, 1),
            *(f.subgroup_quad_swap(x, way) for way in ("horizontal", "vertical", "diagonal")),
            f.subgroup_shuffle_xor(vector(f32, 2)(0, x), 1).y,
        ]

    for n, row in per_lane(f32, "f4", range(COUNT), formula):
        first, *_, last = around(n, size)
        assert row == [
            *(first + 2, last, last - n % size, n ^ 3, n - 2 if n >= first + 2 else n),
            *(min(n + 1, last), n - n % 4 + 1, n ^ 1, n ^ 2, n ^ 3, n ^ 1),
        ]


@pytest.mark.parametrize("env", ["vulkan1.1", "vulkan1.3"])
def test_a_barrier_and_a_specialized_cluster(env):
    kernel = Kernel(COUNT, target=env)
    half = kernel.specialization_constant(u32, 1, id=0)
    data = kernel.storage_buffer(i32, binding=0)
    shared = kernel.workgroup_memory(array(i32, COUNT))
    with kernel.main() as f:
        index = f.subgroup_id * f.subgroup_size + f.subgroup_invocation_id
        shared[index] = data[index]
        f.subgroup_barrier()
        data[index] = shared[index ^ 1] * f.subgroup_add(data[index], cluster=half * 2)
    got = run(kernel, {0: np.int32(NUMBERS)}, env, specialization={0: 2})[0]
    sums = [sum(NUMBERS[one] for one in around(n, 4)) for n in range(COUNT)]
    assert got.tolist() == [NUMBERS[n ^ 1] * sums[n] for n in range(COUNT)]


@pytest.mark.parametrize(
    ("write", "family"),
    [
        (lambda f, x: f.subgroup_barrier(), ""),
        (lambda f, x: f.subgroup_elect(), ""),
        (lambda f, x: f.subgroup_any(bool_(x)), "Vote"),
        (lambda f, x: f.subgroup_add(x, scan="exclusive"), "Arithmetic"),
        (lambda f, x: f.subgroup_add(x, cluster=2), "Clustered"),
        (lambda f, x: f.subgroup_broadcast(x, 1), "Ballot"),
        (lambda f, x: f.subgroup_ballot_bit_count((1, 0, 0, 0), scan="inclusive"), "Ballot"),
        (lambda f, x: f.subgroup_broadcast(x, x), "Shuffle"),
        (lambda f, x: f.subgroup_shuffle_up(x, 1), "ShuffleRelative"),
        (lambda f, x: f.subgroup_quad_swap(x, "vertical"), "Quad"),
    ],
)
def test_an_operation_declares_only_its_own_capability(write, family):
    kernel = Kernel()
    with kernel.main() as f:
        write(f, f.local_index)
    oracles.assert_valid(module := kernel.build(), "vulkan1.1")
    declared = {one.operands[0] for one in module.find("OpCapability")}
    assert declared == {"Shader", f"GroupNonUniform{family}"}


def test_emit_takes_scopes_and_semantics_by_name():
    kernel = Kernel(4)
    data = kernel.storage_buffer(u32, binding=0)
    with kernel.main() as f:
        data[0] = f.emit("OpGroupNonUniformIAdd", "Subgroup", "Reduce", f.local_index, type=u32)
        f.emit("OpControlBarrier", "Workgroup", 2, "AcquireRelease | UniformMemory")
        f.emit("OpAtomicOr", data.at(1), "Device", "Relaxed", 1 << f.local_index, type=u32)
        orders = "AcquireRelease|UniformMemory", "Acquire|UniformMemory"
        f.emit("OpAtomicCompareExchange", data.at(2), "Device", *orders, u32(9), u32(0), type=u32)
        f.emit("OpMemoryBarrier", "Subgroup", "Release|WorkgroupMemory|ImageMemory")
    assert run(kernel, {0: np.zeros(3, "u4")})[0].tolist() == [sum(range(4)), 0b1111, 9]
    barriers = kernel.build().find("OpControlBarrier", "OpMemoryBarrier")
    numbers = [[one.constant_value for one in barrier.operand_definitions] for barrier in barriers]
    assert numbers == [[2, 2, 0x48], [3, 0x904]]


def test_a_built_reduction_of_a_chosen_size_runs_on_webgpu():
    kernel = Kernel()
    width = kernel.specialization_constant(u32, 8, id=0)
    kernel.local_size = width
    given, results = (kernel.storage_buffer(u32, binding=binding) for binding in (0, 1))
    partial = kernel.workgroup_memory(array(vector(u32, 2), (width + 3) // 4))
    with kernel.main() as f:
        x = given[f.global_id.x]
        running = f.subgroup_add(x, scan="inclusive")
        odd = f.subgroup_ballot_bit_count(f.subgroup_ballot(x % 2 == 1))
        both = vector(u32, 2)(f.subgroup_max(running), odd)
        with f.if_(f.subgroup_elect()):
            partial[f.subgroup_id] = both
        f.barrier()
        with f.if_(f.local_index == 0), f.range(f.num_subgroups, unroll=False) as n:
            results[f.workgroup_id.x * 2] += partial[n].x
            results[f.workgroup_id.x * 2 + 1] += partial[n].y
    rows = np.random.default_rng(0).integers(0, 1000, (3, 64), dtype="u4")
    expected = [int(total) for row in rows for total in (row.sum(), (row % 2).sum())]
    buffers = {0: rows, 1: np.zeros(6, "u4")}
    assert run(kernel, buffers, groups=3, specialization={0: 64})[1].tolist() == expected
    for form, code in translations(kernel.build(), constants={0: 64}):
        got = webgpu.execute(code, buffers, groups=3)[1]
        assert np.frombuffer(got, "u4").tolist() == expected, form
