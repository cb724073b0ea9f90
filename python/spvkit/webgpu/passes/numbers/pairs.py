"""64-bit integer arithmetic on pairs: vectors of two unsigned words, the low one first."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import partial

from spvkit.ir import Function, Instruction, Module, Type
from spvkit.rewrite import Builder, Index, part_count, type_of
from spvkit.webgpu.passes.instructions.rounding import add_rounder

Operation = Callable[..., Instruction]
"""Given a `Pairs` and its operands, it writes the result."""

ONES, _SIGN = 0xFFFFFFFF, 0x80000000


def pair_type(module: Module) -> Type:
    return module.vector_type(module.int_type(), 2)


def pair_constant(module: Module, number: int) -> Instruction:
    return module.constant(pair_type(module), [number & ONES, number >> 32 & ONES])


class Pairs(Builder):
    """Builders that share `helpers` call the same functions."""

    helpers: dict[str, Function]

    def number(self, number: int) -> Instruction:
        return pair_constant(self.module, number)

    def pair(self, low: Index, high: Index) -> Instruction:
        return self.join(self.word(low), self.word(high))

    def part(self, composite: Instruction, index: int) -> Instruction:
        """Like `extract`, but without a detour through a composite that was just put together."""
        if composite.opcode in ("OpConstantComposite", "OpCompositeConstruct"):
            parts = composite.operand_definitions
            if len(parts) == part_count(type_of(composite)):
                return parts[index]
        return self.extract(composite, index)

    def low(self, value: Instruction) -> Instruction:
        """Return the low word of a pair. A 32-bit integer is its own."""
        return self.part(value, 0) if is_pair(value) else self.word(value)

    def high(self, value: Instruction) -> Instruction:
        return self.part(value, 1)

    def extend(self, value: Instruction, signed: bool = False) -> Instruction:
        """Return a 32-bit integer as a pair. A pair stays as it is."""
        if is_pair(value):
            return value
        return self.pair(value, self.binary("OpShiftRightArithmetic", value, 31) if signed else 0)

    def bit(self, test: Instruction) -> Instruction:
        return self.select(test, 1, 0, self.module.int_type())

    def call(self, function: Function, *arguments: Instruction) -> Instruction:
        return self.add("OpFunctionCall", function, *arguments, type=function.return_type)


def is_pair(scalar: Instruction) -> bool:
    return type_of(scalar).kind == "Vector"


def _helper(prefix: str) -> Callable[[Operation], Operation]:
    """Write an operation once for the module, as a function with its name after this prefix."""

    def decorate(body: Operation) -> Operation:
        name = f"{prefix}_{body.__name__.lstrip('_').removeprefix('signed_')}"

        def call(code: Pairs, *operands: Index) -> Instruction:
            arguments = list(map(code.value, operands))
            if name not in code.helpers:
                code.helpers[name] = _define(code, body, list(map(type_of, arguments)))
                code.helpers[name].name = name
            return code.call(code.helpers[name], *arguments)

        return call

    return decorate


def _define(caller: Pairs, body: Operation, types: list[Type]) -> Function:
    function = caller.module.add_function(types[0], types)
    _, *names = inspect.signature(body).parameters
    for parameter, name in zip(function.parameters, names, strict=True):
        parameter.name = name
    with Pairs.define(function) as code:
        code.helpers = caller.helpers
        result = body(code, *function.parameters)
        function.return_type = type_of(result)
        code.return_(result)
    return function


_unsigned, _signed = _helper("u64"), _helper("i64")


# Comparisons


def equal(code: Pairs, a: Instruction, b: Instruction) -> Instruction:
    return code.add("OpAll", code.compare("OpIEqual", a, b), type=code.module.get_type("Bool"))


def is_negative(code: Pairs, a: Instruction) -> Instruction:
    return code.compare("OpUGreaterThanEqual", code.high(a), _SIGN)


@_unsigned
def less(code: Pairs, a: Instruction, b: Instruction) -> Instruction:
    by_low, by_high = code.components(code.compare("OpULessThan", a, b))
    is_tied = code.compare("OpIEqual", code.high(a), code.high(b))
    return code.select(is_tied, by_low, by_high)


@_signed
def signed_less(code: Pairs, a: Instruction, b: Instruction) -> Instruction:
    return less(code, *[code.binary("OpBitwiseXor", one, code.number(2**63)) for one in (a, b)])


def minimum(order: Operation, code: Pairs, a: Instruction, b: Instruction) -> Instruction:
    return code.select(order(code, b, a), b, a)


def maximum(order: Operation, code: Pairs, a: Instruction, b: Instruction) -> Instruction:
    return code.select(order(code, a, b), b, a)


def clamp(
    order: Operation, code: Pairs, a: Instruction, least: Instruction, most: Instruction
) -> Instruction:
    return minimum(order, code, maximum(order, code, a, least), most)


# Sums and signs


@_unsigned
def add(code: Pairs, a: Instruction, b: Instruction) -> Instruction:
    total = code.binary("OpIAdd", a, b)
    carry = code.bit(code.compare("OpULessThan", code.low(total), code.low(a)))
    return code.binary("OpIAdd", total, code.pair(0, carry))


@_unsigned
def subtract(code: Pairs, a: Instruction, b: Instruction) -> Instruction:
    borrow = code.bit(code.compare("OpULessThan", code.low(a), code.low(b)))
    return code.binary("OpISub", code.binary("OpISub", a, b), code.pair(0, borrow))


@_unsigned
def add_saturating(code: Pairs, a: Instruction, b: Instruction) -> Instruction:
    total = add(code, a, b)
    return code.select(less(code, total, a), code.number(-1), total)


@_signed
def signed_add_saturating(code: Pairs, a: Instruction, b: Instruction) -> Instruction:
    """A sum has overflowed if its sign is that of neither term."""
    total = add(code, a, b)
    changes = [code.binary("OpBitwiseXor", total, term) for term in (a, b)]
    limit = code.select(is_negative(code, a), code.number(2**63), code.number(2**63 - 1))
    return code.select(is_negative(code, code.binary("OpBitwiseAnd", *changes)), limit, total)


def negate(code: Pairs, a: Instruction) -> Instruction:
    return subtract(code, code.number(0), a)


@_signed
def _negate_if(code: Pairs, a: Instruction, test: Instruction) -> Instruction:
    return code.select(test, negate(code, a), a)


def magnitude(code: Pairs, a: Instruction) -> Instruction:
    return _negate_if(code, a, is_negative(code, a))


@_signed
def sign(code: Pairs, a: Instruction) -> Instruction:
    unless_negative = code.select(equal(code, a, code.number(0)), a, code.number(1))
    return code.select(is_negative(code, a), code.number(-1), unless_negative)


# Products


@_unsigned
def _multiply_words(code: Pairs, a: Instruction, b: Instruction) -> Instruction:
    halves = code.module.get_type("Struct", type_of(a), type_of(a))
    product = code.add("OpUMulExtended", a, b, type=halves)
    return code.pair(code.extract(product, 0), code.extract(product, 1))


@_unsigned
def multiply(code: Pairs, a: Instruction, b: Instruction) -> Instruction:
    crossed = [code.binary("OpIMul", code.low(x), code.high(y)) for x, y in ((a, b), (b, a))]
    lowest = _multiply_words(code, code.low(a), code.low(b))
    return code.binary("OpIAdd", lowest, code.pair(0, code.binary("OpIAdd", *crossed)))


@_unsigned
def multiply_high(code: Pairs, a: Instruction, b: Instruction) -> Instruction:
    """Long multiplication with words as digits. No step overflows."""

    def plus(value: Instruction, word: Instruction) -> Instruction:
        return add(code, value, code.extend(word))

    (a_low, a_high), (b_low, b_high) = code.components(a), code.components(b)
    times = partial(_multiply_words, code)
    first = plus(times(a_high, b_low), code.high(times(a_low, b_low)))
    second = plus(times(a_low, b_high), code.low(first))
    return plus(plus(times(a_high, b_high), code.high(first)), code.high(second))


@_signed
def signed_multiply_high(code: Pairs, a: Instruction, b: Instruction) -> Instruction:
    high = multiply_high(code, a, b)
    for one, other in ((a, b), (b, a)):
        # Read as unsigned, a negative factor is 2**64 too large.
        high = subtract(code, high, code.select(is_negative(code, one), other, 0))
    return high


# Quotients. They have no loops, so that each takes three 32-bit divisions whatever its operands.


def _leading_zeros(code: Pairs, word: Instruction) -> Instruction:
    return code.binary("OpISub", 31, code.glsl("FindUMsb", word))


@_unsigned
def _quotient_digit(
    code: Pairs, upper: Instruction, digit: Instruction, divisor: Instruction
) -> Instruction:
    """Divide a word and one more 16-bit digit by a greater word whose top bit is set.

    This is a step of Knuth's algorithm D. The guess from the leading digits is at most 2 too large.
    """
    times, minus = partial(code.binary, "OpIMul"), partial(code.binary, "OpISub")
    leading = code.binary("OpShiftRightLogical", divisor, 16)
    guess = code.binary("OpUDiv", upper, leading)
    left = _append_digit(code, minus(upper, times(guess, leading)), digit)
    owed = times(guess, code.binary("OpBitwiseAnd", divisor, 0xFFFF))
    is_far = code.compare("OpUGreaterThan", minus(owed, left), divisor)
    excess = code.select(is_far, 2, 1, type_of(guess))
    return minus(guess, code.select(code.compare("OpUGreaterThan", owed, left), excess, 0))


def _append_digit(code: Pairs, upper: Instruction, digit: Instruction) -> Instruction:
    return code.binary("OpBitwiseOr", code.binary("OpShiftLeftLogical", upper, 16), digit)


@_unsigned
def _divide_by_word(code: Pairs, a: Instruction, divisor: Instruction) -> Instruction:
    """The quotient must fit a word."""
    shift = _leading_zeros(code, divisor)
    divisor = code.binary("OpShiftLeftLogical", divisor, shift)
    low, high = code.components(shift_left(code, a, shift))
    third = code.binary("OpShiftRightLogical", low, 16)
    first = _quotient_digit(code, high, third, divisor)
    taken = code.binary("OpIMul", first, divisor)
    rest = code.binary("OpISub", _append_digit(code, high, third), taken)
    second = _quotient_digit(code, rest, code.binary("OpBitwiseAnd", low, 0xFFFF), divisor)
    return _append_digit(code, first, second)


@_unsigned
def divide(code: Pairs, a: Instruction, b: Instruction) -> Instruction:
    """Both cases share one division by a word, since drivers inline each call."""
    # A divisor of one word goes into the high word first, and then into all that is left.
    is_short = code.compare("OpIEqual", code.high(b), 0)
    short = code.glsl("UMax", code.low(b), 1)
    upper = code.binary("OpUDiv", code.high(a), short)
    rest = code.binary("OpISub", a, code.pair(0, code.binary("OpIMul", upper, short)))
    # For a longer one, half the dividend over its top 32 bits gives the quotient or one more.
    shift = _leading_zeros(code, code.glsl("UMax", code.high(b), 1))
    top = code.high(shift_left(code, b, shift))
    dividend = code.select(is_short, rest, shift_right(code, a, 1))
    lower = _divide_by_word(code, dividend, code.select(is_short, short, top))

    guess = code.binary("OpShiftRightLogical", lower, code.binary("OpISub", 31, shift))
    least = code.binary("OpISub", code.glsl("UMax", guess, 1), 1)
    is_exact = less(code, subtract(code, a, multiply(code, code.extend(least), b)), b)
    long = code.select(is_exact, least, code.binary("OpIAdd", least, 1))
    return code.select(is_short, code.pair(lower, upper), code.extend(long))


@_unsigned
def remainder(code: Pairs, a: Instruction, b: Instruction) -> Instruction:
    return subtract(code, a, multiply(code, divide(code, a, b), b))


@_signed
def signed_divide(code: Pairs, a: Instruction, b: Instruction) -> Instruction:
    quotient = divide(code, magnitude(code, a), magnitude(code, b))
    return _negate_if(code, quotient, is_negative(code, code.binary("OpBitwiseXor", a, b)))


@_signed
def signed_remainder(code: Pairs, a: Instruction, b: Instruction) -> Instruction:
    rest = remainder(code, magnitude(code, a), magnitude(code, b))
    return _negate_if(code, rest, is_negative(code, a))


@_signed
def modulo(code: Pairs, a: Instruction, b: Instruction) -> Instruction:
    """The remainder, with the divisor's sign."""
    rest = signed_remainder(code, a, b)
    differ = is_negative(code, code.binary("OpBitwiseXor", rest, b))
    adjusted = code.select(differ, add(code, rest, b), rest)
    return code.select(equal(code, rest, code.number(0)), rest, adjusted)


# Shifts. As with the others in WGSL, only the low bits of a count matter.


def _split_count(code: Pairs, count: Instruction) -> tuple[Instruction, Instruction]:
    """Return whether it moves a whole word, and the bits that it moves besides."""
    is_far = code.compare("OpINotEqual", code.binary("OpBitwiseAnd", count, 32), 0)
    return is_far, code.binary("OpBitwiseAnd", count, 31)


def _spilled(code: Pairs, back: str, word: Instruction, count: Instruction) -> Instruction:
    """Return the bits that a shift moves to the other word. No one shift can move all 32 away."""
    return code.binary(back, code.binary(back, word, 1), code.binary("OpISub", 31, count))


@_unsigned
def shift_left(code: Pairs, a: Instruction, count: Instruction) -> Instruction:
    is_far, bits = _split_count(code, count)
    low, high = code.components(code.binary("OpShiftLeftLogical", a, bits))
    spilled = _spilled(code, "OpShiftRightLogical", code.low(a), bits)
    high = code.binary("OpBitwiseOr", high, spilled)
    return code.select(is_far, code.pair(0, low), code.pair(low, high))


@_unsigned
def shift_right(code: Pairs, a: Instruction, count: Instruction) -> Instruction:
    is_far, bits = _split_count(code, count)
    low, high = code.components(code.binary("OpShiftRightLogical", a, bits))
    spilled = _spilled(code, "OpShiftLeftLogical", code.high(a), bits)
    low = code.binary("OpBitwiseOr", low, spilled)
    return code.select(is_far, code.pair(high, 0), code.pair(low, high))


@_signed
def signed_shift_right(code: Pairs, a: Instruction, count: Instruction) -> Instruction:
    invert = partial(code.binary, "OpBitwiseXor", right=_sign_mask(code, a))
    return invert(shift_right(code, invert(a), count))


def _sign_mask(code: Pairs, a: Instruction) -> Instruction:
    return code.select(is_negative(code, a), ONES, 0, type_of(a))


# Bits


@_unsigned
def count_bits(code: Pairs, a: Instruction) -> Instruction:
    return code.binary("OpIAdd", *code.components(code.unary("OpBitCount", a)))


@_unsigned
def reverse_bits(code: Pairs, a: Instruction) -> Instruction:
    each = code.unary("OpBitReverse", a)
    return code.pair(code.high(each), code.low(each))


def _positions(code: Pairs, search: str, a: Instruction) -> list[Instruction]:
    """Return where the search ends in each word, counted in the pair. -1 stays as it is."""
    return code.components(code.binary("OpBitwiseOr", code.glsl(search, a), code.number(32 << 32)))


@_unsigned
def lowest_bit(code: Pairs, a: Instruction) -> Instruction:
    return code.glsl("UMin", *_positions(code, "FindILsb", a))


@_unsigned
def highest_bit(code: Pairs, a: Instruction) -> Instruction:
    return code.glsl("SMax", *_positions(code, "FindUMsb", a))


@_signed
def signed_highest_bit(code: Pairs, a: Instruction) -> Instruction:
    return highest_bit(code, code.binary("OpBitwiseXor", a, _sign_mask(code, a)))


def _field_mask(code: Pairs, count: Instruction) -> Instruction:
    mask = shift_right(code, code.number(-1), code.binary("OpISub", 64, count))
    return code.select(code.compare("OpIEqual", count, 0), 0, mask)


@_unsigned
def extract_bits(
    code: Pairs, a: Instruction, offset: Instruction, count: Instruction
) -> Instruction:
    return code.binary("OpBitwiseAnd", shift_right(code, a, offset), _field_mask(code, count))


@_signed
def signed_extract_bits(
    code: Pairs, a: Instruction, offset: Instruction, count: Instruction
) -> Instruction:
    spare = code.binary("OpISub", 64, count)
    at_top = shift_left(code, extract_bits(code, a, offset, count), spare)
    return signed_shift_right(code, at_top, spare)


@_unsigned
def insert_bits(
    code: Pairs, a: Instruction, field: Instruction, offset: Instruction, count: Instruction
) -> Instruction:
    changes = code.binary("OpBitwiseXor", a, shift_left(code, field, offset))
    mask = shift_left(code, _field_mask(code, count), offset)
    return code.binary("OpBitwiseXor", a, code.binary("OpBitwiseAnd", changes, mask))


# Floats


@_unsigned
def to_f32(code: Pairs, a: Instruction) -> Instruction:
    """Round to the nearest even in integers, since WGSL lets a conversion round either way."""
    plus, down = partial(code.binary, "OpIAdd"), partial(code.binary, "OpShiftRightLogical")
    position = highest_bit(code, a)
    low, high = code.components(shift_left(code, a, code.binary("OpISub", 63, position)))
    significand = down(high, 8)
    # An odd significand, or any bit of the low word, makes a tie round up.
    odd = code.binary("OpBitwiseAnd", significand, 1)
    tie = code.glsl("UMin", code.binary("OpBitwiseOr", low, odd), 1)
    up = down(plus(plus(code.binary("OpBitwiseAnd", high, 0xFF), tie), 0x7F), 8)
    # The leading bit adds one to the exponent, and so does a carry out of the rounding.
    exponent = code.binary("OpShiftLeftLogical", plus(position, 126), 23)
    bits = code.select(code.compare("OpIEqual", high, 0), 0, plus(plus(exponent, significand), up))
    return code.bitcast(bits, code.module.float_type())


@_signed
def signed_to_f32(code: Pairs, a: Instruction) -> Instruction:
    size = to_f32(code, magnitude(code, a))
    return code.select(is_negative(code, a), code.unary("OpFNegate", size), size)


@_unsigned
def narrow_to_f16(code: Pairs, value: Instruction) -> Instruction:
    """An f32 holds exactly each integer that is finite as an f16, so nothing is rounded twice."""
    rounded = code.call(add_rounder(code.module, type_of(value), "RTE"), value)
    return code.convert(rounded, code.module.float_type(16))


@_unsigned
def from_f32(code: Pairs, value: Instruction) -> Instruction:
    """Each float operation here is exact."""
    high = code.glsl("Trunc", code.binary("OpFMul", value, 2.0**-32))
    low = code.binary("OpFSub", value, code.binary("OpFMul", high, 2.0**32))
    return code.add("OpConvertFToU", code.join(low, high), type=pair_type(code.module))


@_signed
def signed_from_f32(code: Pairs, value: Instruction) -> Instruction:
    size = from_f32(code, code.glsl("FAbs", value))
    return _negate_if(code, size, code.compare("OpFOrdLessThan", value, 0.0))
