"""Constructs written into functions that exist, validated and executed."""

import time

import pytest

import spvkit
from spvkit.build import FunctionBuilder, Kernel, MismatchError, u32
from spvkit.rewrite import Builder
from support import cases, oracles

INPUTS = range(9)
GLSL = """layout(binding = 0) buffer Data { uint n, total; };
uint twice(uint x) { return x > 6u ? x : 2u * x; }
void main() {
    uint sum = 0u;
    for (uint i = 0u; i < n; i += twice(1u) - 1u) {
        if (i == 2u) continue;
        if (i == 6u) break;
        switch (i) { case 1u: sum += 10u; case 3u: sum += twice(n); break; default: sum += 1u; }
    }
    total = sum;
}"""
ONE_BLOCK_LOOP = """OpBranch %loop
%loop = OpLabel
%i = OpPhi %uint %n0 %entry %next %loop
%sum = OpPhi %uint %n0 %entry %more %loop
%more = OpIAdd %uint %sum %i
%next = OpIAdd %uint %i %n1
%again = OpULessThan %bool %next %n
OpLoopMerge %done %loop None
OpBranchConditional %again %loop %done
%done = OpLabel
OpStore %out %more"""


def checked(module):
    oracles.assert_valid(module)
    assert not spvkit.check(module)
    return list(oracles.results(module, INPUTS).values())


def compiled(*flags):
    module = oracles.glsl(GLSL, flags=flags)
    for function in module.functions:
        function.promote_variables()
    return module


def count_seven(b, counter):
    """Add seven to a variable, by way of every construct and jump."""

    def add(amount):
        b.store(b.binary("OpIAdd", b.load(counter), amount), counter)

    with b.range(9) as n:
        with b.switch(n):
            with b.case(1):
                b.continue_()
                add(100)
            with b.case(4), b.switch(n), b.default():
                b.break_()
        with b.if_(b.compare("OpIEqual", n, 0)):
            add(1)
        with b.elif_(b.compare("OpIEqual", n, 2)):
            add(2)
        with b.else_():
            add(4)


@pytest.mark.parametrize("is_after", [False, True])
@pytest.mark.parametrize(
    "make",
    [
        compiled,
        lambda: compiled("-g"),
        lambda: compiled("-gVS"),
        lambda: cases.compute(ONE_BLOCK_LOOP),
    ],
    ids=["plain", "lines", "debug-info", "one-block-loop"],
)
def test_constructs_go_at_any_instruction(make, is_after):
    original = make()
    expected = checked(original)

    def places(module):
        blocks = [block for function in module.functions for block in function.blocks]
        inside = [one for block in blocks for one in (block.instruction, *block.instructions)]
        ends = {block.terminator if is_after else block.instruction for block in blocks}
        return [
            one for one in inside if one not in ends and one.opcode not in ("OpLine", "OpNoLine")
        ]

    count = len(places(original))
    for offset in range(4):
        module = original.copy()
        uint = module.int_type()
        [out] = [one for one in module.find("OpStore") if one.function.name != "twice(u1;"][-1:]
        wrong = module.add_variable(uint, "Private", module.constant(uint, 0))
        for place in places(module)[offset:count:4]:
            b = Builder(place, is_after=is_after)
            counter = b.variable(b.word(0))
            count_seven(b, counter)
            error = b.binary("OpBitwiseXor", b.load(counter), 7)
            b.store(b.binary("OpBitwiseOr", b.load(wrong), error), wrong)
        b = Builder(out)
        out.set_operand(1, b.binary("OpIAdd", out.operand_definition(1), b.load(wrong)))
        assert checked(module) == expected


@pytest.mark.parametrize(("otherwise", "other"), [(None, 0), (50, 50)])
def test_a_guarded_result_reaches_a_phi_of_its_own_loop(otherwise, other):
    module = cases.compute(ONE_BLOCK_LOOP)
    more = module.find("OpIAdd")[0]
    b = Builder(more)
    result = b.guard(b.compare("OpINotEqual", more.operand_definition(1), 3), otherwise)
    assert more.users == (result,)
    assert checked(module) == [sum(range(n)) if n < 4 else other + sum(range(4, n)) for n in INPUTS]


def test_a_guarded_sample_keeps_its_sampled_image_and_its_line():
    source = """layout(binding = 0) uniform texture2D t; layout(binding = 1) uniform sampler s;
    layout(location = 0) in vec2 uv; layout(location = 0) out vec4 color;
    void main() {
        color = textureLod(sampler2D(t, s), uv, 0.0);
    }"""
    module = oracles.glsl(source, "frag", flags=["-g"])
    [sample] = module.find("OpImageSampleExplicitLod")
    line = sample.diagnostic("x", "x").source
    b = Builder(sample)
    result = b.guard(b.compare("OpFOrdLessThan", b.component(sample.operand_definition(1), 0), 1.0))
    oracles.assert_valid(module)
    assert len(module.find("OpSampledImage")) == 1
    assert line == sample.diagnostic("x", "x").source == result.users[0].diagnostic("x", "x").source
    assert line


def rewritten(write):
    """Have `write(b, n)` compute word 1 from word 0."""
    module = cases.compute("OpStore %out %n")
    [store] = module.find("OpStore")
    store.set_operand(1, write(Builder(store), store.operand_definition(1)))
    return module


def test_phis_take_the_arm_that_ran():
    def write(b, n):
        with b.if_(b.compare("OpULessThan", n, 3)):
            low = b.binary("OpIAdd", n, 10)
        with b.else_():
            with b.switch(n):
                with b.case(3, 4):
                    middle = b.binary("OpIMul", n, n)
                with b.case(5):
                    b.return_()
            high = b.phi(middle, 1, 77)
        return b.phi(low, high)

    assert checked(rewritten(write)) == [10, 11, 12, 9, 16, 0, 77, 77, 77]


def test_a_phi_after_an_arm_that_no_path_leaves():
    def write(b, n):
        with b.if_(b.compare("OpULessThan", n, 2)), b.switch(n), b.default():
            b.return_()
        return b.phi(0, n)

    assert checked(rewritten(write)) == [0, 0, *INPUTS[2:]]


def test_a_phi_after_a_switch_that_a_break_passes_through():
    def write(b, n):
        total = b.variable(b.word(0))
        with b.range(n) as i, b.switch(i), b.default():
            with b.switch(i):
                with b.case(1):
                    b.continue_()
                with b.case(5):
                    b.break_()
                with b.default():
                    square = b.binary("OpIMul", i, i)
            b.store(b.binary("OpIAdd", b.load(total), b.phi(0, 0, square)), total)
        return b.load(total)

    expected = [sum(i * i for i in range(min(n, 5)) if i != 1) for n in INPUTS]
    assert checked(rewritten(write)) == expected


def test_a_return_outside_any_construct_leaves_the_rest_unreached():
    def write(b, n):
        b.return_()
        return b.binary("OpIAdd", n, 1)

    assert checked(rewritten(write)) == [0] * len(INPUTS)


def test_numbers_and_scalars_adapt():
    def write(b, n):
        pair = b.binary("OpISub", 100, b.binary("OpIMul", n, b.join(b.word(1), b.word(2))))
        masked = b.binary("OpBitwiseAnd", b.with_sign(pair, True), 0xFFFFFFFE)
        chosen = b.select(b.compare("OpULessThan", pair, 92), b.with_sign(masked, False), n)
        first, second = b.components(b.glsl("UMax", chosen, 2))
        return b.binary("OpBitwiseAnd", b.binary("OpIAdd", first, second), ~1)

    def expected(n):
        return sum(max(x & ~1 if x < 92 else n, 2) for x in (100 - n, 100 - 2 * n)) & ~1

    assert checked(rewritten(write)) == list(map(expected, INPUTS))


@pytest.mark.parametrize(("signed", "expected"), [(True, 2**32 - 1), (False, 2**16 - 1)])
@pytest.mark.parametrize("is_result_signed", [False, True])
def test_a_conversion_extends_as_it_is_told(signed, expected, is_result_signed):
    def write(b, n):
        short = b.convert(b.binary("OpBitwiseOr", n, -1), b.module.int_type(16))
        return b.word(b.convert(short, b.module.int_type(32, is_result_signed), signed=signed))

    assert set(checked(rewritten(write))) == {expected}


MISTAKES = {
    "b.break_()": "outside a loop",
    "with b.if_(n): pass": "scalar boolean",
    "b.else_()": "directly follow",
    "with b.if_(c): pass\nb.word(b.with_sign(n, True))\nb.else_()": "directly follow",
    "with b.if_(c): pass\nb.store(n, b.variable(n))\nb.elif_(c)": "directly follow",
    "with b.if_(c): pass\nb.phi(n)": "needs 2 values",
    "with b.range(n): pass\nb.phi(n)": "use a variable",
    "b.case(1)": "directly inside",
    "with b.range(n), b.switch(n): b.break_()": "outside its cases",
    "b.binary('OpIAdd', 1, 2)": "no type",
    "b.return_(n)": "returns",
    "b.guard(c); b.guard(c)": "just before its anchor",
    "b.move(n.block.terminator)": "cannot be moved",
}


@pytest.mark.parametrize(("source", "message"), MISTAKES.items())
def test_mistakes_are_named(source, message):
    with pytest.raises(spvkit.UsageError, match=message):
        rewritten(lambda b, n: exec(source, {"b": b, "n": n, "c": b.compare("OpIEqual", n, 0)}))


def test_a_pointer_cannot_be_guarded():
    module = cases.compute()
    b = Builder(module.find("OpAccessChain")[0])
    with pytest.raises(spvkit.RefusalError, match="no phi"):
        b.guard(module.constant(module.get_type("Bool"), True))


def test_the_typed_builder_opens_in_a_function_that_exists():
    kernel = Kernel(4)
    data = kernel.storage_buffer(u32, binding=0)
    with kernel.main() as f, f.range(3):
        data[f.local_index] += 1
    module = kernel.build()
    [store] = module.find("OpStore")
    with FunctionBuilder.at(store) as f:
        pointer, value = map(f.wrap, store.operand_definitions)
        total = f.var(u32, value)
        with f.if_(f.local_index == 1):
            pointer.set(99)
            f.return_()
        with f.elif_(f.local_index == 2), f.range(value) as n:
            total.set(total.get() + n)
        store.set_operand(1, f.unwrap(total.get()))
        with pytest.raises(MismatchError, match="a scalar, a vector or a matrix"):
            f.wrap(module.variables("StorageBuffer")[0])
    oracles.assert_valid(module)
    assert len(module.decorated("BuiltIn")) == 1
    assert list(oracles.execute(module, [0, 0, 1, 0])) == [3, 99, 66, 3]


def guarded_stores(count, order):
    body = "".join(f"%v{at} = OpIAdd %uint %n %n1\nOpStore %out %v{at}\n" for at in range(count))
    module = cases.compute(body)
    stores, started = module.find("OpStore"), time.process_time()
    for store in order(stores):
        b = Builder(store)
        b.guard(b.compare("OpULessThan", store.operand_definition(1), 5))
    return module, time.process_time() - started


ORDERS = [list, reversed, lambda stores: stores[::7] + stores[3::7][::-1]]


@pytest.mark.parametrize("order", ORDERS[:2])
def test_many_constructs_in_one_block_compute_the_same(order):
    assert checked(guarded_stores(100, order)[0]) == [n + 1 if n < 4 else 0 for n in INPUTS]


@pytest.mark.parametrize("order", ORDERS)
def test_many_constructs_in_one_block_take_linear_time(order):
    small = min(guarded_stores(2000, order)[1] for _ in range(3))
    module, large = guarded_stores(20_000, order)
    assert large < 25 * small
    assert not spvkit.check(module)
    blocks = module.functions[0].blocks
    assert all(one.block == block for block in blocks for one in block.instructions)
