"""The builder's operators, types and memory, run on lavapipe against Python and NumPy."""

import itertools
import operator
import runpy
import subprocess
import sys

import numpy as np
import pytest

from spvkit import build
from spvkit.build import (
    Kernel,
    array,
    bool_,
    f16,
    f32,
    f64,
    i32,
    matrix,
    struct,
    u8,
    u32,
    u64,
    vector,
)
from support import oracles
from support.building import run
from support.corpus import ROOT

INTEGERS = [f"{sign}{width}" for sign in "iu" for width in (8, 16, 32, 64)]
FLOATS = ["f16", "f32", "f64"]
COMPARISONS = [operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne]
vec2, vec3, vec4 = (vector(f32, count) for count in (2, 3, 4))


def dtype(name):
    return np.dtype(f"{name[0]}{int(name[1:]) // 8}")


def apply(name, rows, formula, result=None):
    """Return, for each row of numbers, the scalars that `formula(f, *row)` gives."""
    type, result_type = getattr(build, name), getattr(build, result or name)
    kernel = Kernel()
    given = kernel.storage_buffer(array(type, len(rows[0])), binding=0)
    results = kernel.storage_buffer(result_type, binding=1)
    with kernel.main() as f:
        values = formula(f, *given[f.global_id.x])
        for index, value in enumerate(values):
            results[f.global_id.x * len(values) + index] = result_type(value)
    outputs = np.zeros((len(rows), len(values)), dtype(result or name))
    return run(kernel, {0: np.array(rows, dtype(name)), 1: outputs}, groups=len(rows))[1]


def samples(name):
    low, high = np.iinfo(dtype(name)).min, np.iinfo(dtype(name)).max
    return sorted(
        {low, low + 1, 0, 1, 3, 7, 64, 100, high - 1, high, *([-1, -3, -7] if low else [])}
    )


def wrapped(number, name):
    low = int(np.iinfo(dtype(name)).min)
    return (number - low) % 2 ** int(name[1:]) + low


@pytest.mark.parametrize("name", INTEGERS)
def test_integer_operators_mean_what_they_do_in_python(name):
    def formula(_, a, b):
        count = b & 127
        arithmetic = [a + b, a - b, a * b, a // b, a % b, 100 // b, a % 7, -a, abs(a), a**3, a**0]
        bits = [a & b, a | b, a ^ b, ~a, a & ~3, a << count, a >> count, 1 << count]
        tests = [compare(a, b) for compare in COMPARISONS]
        return [*arithmetic, *bits, a << 3, a >> 3, a << 64, a >> 64, *tests]

    numbers = samples(name)
    rows = [(a, b) for a in numbers for b in numbers if b and (a, b) != (numbers[0], -1)]
    expected = [[wrapped(value, name) for value in formula(None, *row)] for row in rows]
    assert apply(name, rows, formula).tolist() == expected


@pytest.mark.parametrize("name", FLOATS)
def test_float_operators_mean_what_they_do_in_python(name):
    def formula(_, a, b):
        arithmetic = [a + b, 1 - a, a * b, a / b, a // b, a % b, -a, abs(a), a**3, b**-2, a**2.0]
        return [*arithmetic, *(compare(a, b) for compare in COMPARISONS)]

    rows = list(itertools.product([-7.5, -2.0, 0.0, 0.25, 5.0], [-2.0, 0.25, 4.0]))
    expected = [formula(None, *row) for row in rows]
    np.testing.assert_allclose(apply(name, rows, formula), expected, rtol=1e-3)
    tests = apply(name, [(np.nan, 1)], lambda _, a, b: [compare(a, b) for compare in COMPARISONS])
    assert tests.tolist() == [[0, 0, 0, 0, 0, 1]]


@pytest.mark.parametrize("name", FLOATS)
def test_float_literals_keep_their_special_values(name):
    literals = [np.inf, -np.inf, np.nan, 0.0, -0.0, 0.1]
    got = apply(name, [(0,)], lambda *_: literals)[0]
    assert repr(got) == repr(np.array(literals, dtype(name)))


def test_boolean_operators():
    def formula(f, a, b):
        p, q = bool_(a), bool_(b)
        both = vector(bool_, 2)(p, q)
        return [p & q, p | q, p ^ q, ~p, p == q, p != q, True & q, f.any(both), f.all(both)]

    rows = list(itertools.product([0, 1], repeat=2))
    expected = [[p & q, p | q, p ^ q, 1 - p, p == q, p != q, q, p | q, p & q] for p, q in rows]
    assert apply("u32", rows, formula).tolist() == expected


@pytest.mark.parametrize("name", ["i8", "u8", "i32", "u32", "i64", "u64"])
def test_conversions_between_integers_wrap(name):
    def formula(_, a):
        return [getattr(build, other)(a) for other in INTEGERS]

    expected = [[wrapped(a, other) % 2**64 for other in INTEGERS] for a in samples(name)]
    assert apply(name, [(a,) for a in samples(name)], formula, "u64").tolist() == expected


def test_conversions_with_floats():
    def formula(_, a):
        whole, bits = i32(a), a.bitcast(u32)
        pair = vector(u32, 2)(bits, 1).bitcast(u64)
        return [whole, u8(abs(a)), f16(a), f32(whole), bits, pair >> 32, bool_(a), vec2(whole).y]

    assert apply("f32", [(-2.75,)], formula, "f64").tolist() == [
        [-2, 2, -2.75, -2, 0xC0300000, 1, 1, -2]
    ]


def test_vectors_and_matrices():
    def formula(f, a, b, c):
        v, index = vec3(a, b, c), u32(a)
        m = matrix(f32, 2, 3)(v, (4, 5, 6))
        local = f.var(vec4, vec4(v.zy, 0, np.float32(2) * a))
        local.z = 9
        local[index] += 10
        square = m @ matrix(f32, 3, 2)((1, 0), (0, 1), (1, 1))
        chosen = f.select(a < b, m * 2 - m / 2, -m)
        whole = vector(i32, 3)(v)
        vectors = [m @ v.xy, v @ m, square[2], local.get(), chosen[index], f.select(v > 1, v, 0)]
        vectors += [2 * v + c, -whole // 2, whole << index, 1 << whole]
        return [v @ v, whole @ whole, v[index], v[-1], *itertools.chain(*vectors)]

    expected = [14, 14, 2, 3, 9, 12, 15, 14, 32, 5, 7, 9, 3, 12, 9, 2, 6, 7.5, 9, 0, 2, 3]
    expected += [5, 7, 9, -1, -1, -2, 2, 4, 6, 2, 4, 8]
    assert apply("f32", [(1, 2, 3)], formula).tolist() == [expected]


def test_glsl_instructions():
    def formula(f, a, b):
        v, square = vec3(a, b, 0), matrix(f32, 2, 2)((a, 1), (2, b))
        return [
            f.glsl("Sqrt", b),
            f.glsl("Length", v),
            f.glsl("Cross", v, (0, 0, 1)).y,
            f.glsl("min", -i32(a), 1),
            f.glsl("Max", u32(a), 1),
            f.glsl("Clamp", v, 0, 3.5).y,
            f.glsl("Mix", a, b, 0.5),
            f.glsl("Ldexp", v, i32(a)).x,
            f.glsl("Refract", vec2(0, -1), (0, 1), a).y,
            f.glsl("ModfStruct", a / 2).fraction,
            f.glsl("FrexpStruct", b).exponent,
            f.glsl("UnpackHalf2x16", f.glsl("PackHalf2x16", v.xy)).y,
            f.glsl("Determinant", square),
            f.glsl("MatrixInverse", square)[0, 0],
            b**0.5,
        ]

    expected = [2, 5, -3, -3, 3, 3.5, 3.5, 24, -1, 0.5, 3, 4, 10, 0.4, 2]
    np.testing.assert_allclose(apply("f32", [(3, 4)], formula)[0], expected, rtol=1e-5)


RECORD = struct(
    flag=f32, place=vec3, pair=array(f32, 2), turn=matrix(f32, 2, 2), inner=struct(n=f32)
)
STD430 = [0, 4, 5, 6, 7, 8, 10, 11, 12, 13, 14]
STD140 = [0, 4, 5, 6, 8, 12, 16, 17, 20, 21, 24]


@pytest.mark.parametrize("target", ["vulkan1.0", "vulkan1.1", "vulkan1.3"])
def test_whole_records_move_between_layouts(target):
    kernel = Kernel(target=target)
    records = kernel.storage_buffer(RECORD, binding=0)
    uniform = kernel.uniform_buffer(RECORD, binding=1, set=2)
    pushed = kernel.push_constants(RECORD)
    shared = kernel.workgroup_memory(RECORD)
    with kernel.function(RECORD, returns=RECORD) as marked:
        copy = marked.var(RECORD, marked.parameters[0])
        copy.pair[marked.global_id.x + 1] = -1
        marked.return_(copy)
    with kernel.main() as f:
        shared.set(uniform)
        records[0] = shared
        records[1] = f.call(marked, pushed)
        records[-1].inner.n = f32(records.length)
        records[2, "place", 1] = uniform.turn[1].x
    source = np.arange(28, dtype="f4")
    buffers = {0: np.zeros((3, 16), "f4"), (2, 1): source}
    got = run(kernel, buffers, target, push_constants=source[:16])[0][:, STD430]
    assert got[0].tolist() == STD140
    assert got[1].tolist() == [-1 if word == 8 else word for word in STD430]
    assert got[2].tolist() == [0, 0, 20, *[0] * 7, 3]


def test_specialization_and_narrow_constants():
    kernel = Kernel()
    data = kernel.storage_buffer(f64, binding=0)
    small, half = kernel.push_constants(u8), kernel.uniform_buffer(f16, binding=1)
    flag = kernel.specialization_constant(bool_, False, id=0)
    count = kernel.specialization_constant(i32, -5, id=1)
    scale = kernel.specialization_constant(f32, 0.5, id=7)
    with kernel.main() as f:
        with f.if_(flag):
            data[0] = f64(small.get()) + f64(half.get())
        data[1] = f64(f32(count * 2) * scale)
    buffers, pushed = {0: np.zeros(2), 1: np.full(8, 0.5, "f2")}, np.full(4, 200, "u1")
    assert run(kernel, buffers, push_constants=pushed)[0].tolist() == [0, -5]
    values = {0: np.bool_(True), np.int64(1): np.int32(3), 7: np.float32(2)}
    got = run(kernel, buffers, push_constants=pushed, specialization=values)
    assert got[0].tolist() == [200.5, 12]


@pytest.mark.parametrize("name", ["i32", "u32", "i64"])
def test_atomics(name):
    type, kernel = getattr(build, name), Kernel(8)
    data, shared = kernel.storage_buffer(type, binding=0), kernel.workgroup_memory(type)
    with kernel.main() as f:
        n = type(f.local_index) - 2
        f.atomic_store(shared, 0)
        f.barrier()
        updates = [
            f.atomic_add,
            f.atomic_sub,
            f.atomic_min,
            f.atomic_max,
            f.atomic_and,
            f.atomic_or,
        ]
        for index, update in enumerate([*updates, f.atomic_xor]):
            update(data.at(index), n)
        f.atomic_add(shared, f.atomic_exchange(data.at(7), 1))
        f.atomic_add(shared, f.atomic_compare_exchange(data.at(8), 5, 100))
        f.memory_barrier()
        f.barrier()
        data[9] = f.atomic_load(shared)
    numbers = [wrapped(n, name) for n in range(-2, 6)]
    expected = [17, -7, min(numbers), max(numbers), 0, -1, 5, 1, 100, 12 + 705]
    got = run(kernel, {0: np.full(10, 5, dtype(name))})[0]
    assert got.tolist() == [wrapped(n, name) for n in expected]


def test_emit_and_extensions_declare_what_they_need():
    kernel = Kernel(4)
    data, total = kernel.storage_buffer(u32, binding=0), kernel.storage_buffer(f32, binding=1)
    with kernel.main() as f:
        i = f.built_in("SubgroupLocalInvocationId")
        data[0] = f.emit("OpGroupNonUniformIAdd", u32(3), "Reduce", i, type=u32)
        data[1] = f.emit("OpBitCount", data[2], type=u32)
        f.emit(
            "OpStore",
            data.at(3),
            f.emit("OpIAddCarry", ~(i & 0), u32(2), type=struct(sum=u32, carry=u32)).carry,
        )
        f.atomic_add(total.at(0), 0.5)
    got = run(kernel, {0: np.full(4, 7, "u4"), 1: np.zeros(1, "f4")})
    assert (got[0].tolist(), got[1].tolist()) == ([6, 3, 7, 1], [2])


@pytest.mark.parametrize("count", [1, 63, 10_001])
def test_the_reduction_example(count):
    example = runpy.run_path(ROOT / "examples" / "reduction.py")
    oracles.assert_valid(example["build"]())
    numbers = np.random.default_rng(count).random(2 * count, np.float32)[::2]
    assert example["reduce"](numbers, oracles.lavapipe()) == pytest.approx(numbers.sum(), rel=1e-5)


@pytest.mark.parametrize(("rows", "inner", "columns"), [(1, 1, 1), (16, 8, 24), (37, 21, 10)])
def test_the_matrix_product_example(rows, inner, columns):
    example = runpy.run_path(ROOT / "examples" / "matrix_product.py")
    oracles.assert_valid(example["build"]())
    random = np.random.default_rng(rows)
    left, right = (random.random((size, inner), np.float32) for size in (rows, columns))
    got = example["multiply"](left, right.T, oracles.lavapipe())
    np.testing.assert_allclose(got, left @ right.T, rtol=1e-5)


def test_arrays_of_any_order_come_back_as_new_arrays():
    kernel = Kernel()
    data, step = kernel.storage_buffer(u32, binding=0), kernel.push_constants(u32)
    with kernel.main() as f:
        data[f.global_id.x] += step.get() * f.global_id.x
    grid = np.arange(12, dtype="u4").reshape(3, 4)
    for given in (grid.T[::-1], grid.astype(">u4"), np.uint32(5)):
        before, groups = given.copy(), np.array([given.size, 1])
        got = run(kernel, {0: given}, groups=groups, push_constants=np.uint32(2))[0]
        assert np.array_equal(got, given + 2 * np.arange(given.size).reshape(given.shape))
        assert got.flags.writeable
        assert np.array_equal(given, before)
    assert run(kernel, {0: bytes(4)}, push_constants=bytes(4)) == {0: bytes(4)}
    with pytest.raises(TypeError, match="Python objects"):
        run(kernel, {0: np.array([None])}, push_constants=bytes(4))


def test_nothing_is_imported_unasked():
    code = "import sys, spvkit.gpu; assert 'spvkit.build' not in sys.modules; import spvkit.build"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'numpy' not in sys.modules"], check=True)
