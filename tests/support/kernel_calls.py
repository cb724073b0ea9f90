"""Dispatches of llama.cpp's kernels on random tensors, each with the result that NumPy gives.

The order of the push constants and the meaning of each SpecId are those of its Vulkan back end.
"""

import struct

import numpy as np

from support import quantized
from support.kernels import Call

EPSILON = 1e-5
# The numbers by which flash attention knows the formats of keys and values.
_TYPE_NUMBERS = {"f16": 1, "q4_0": 2, "q5_1": 7, "q8_0": 8}


def _random():
    return np.random.default_rng(0)


def _push(*values):
    return b"".join(struct.pack("<f" if isinstance(one, float) else "<I", one) for one in values)


def _tensor(rows, columns, row_stride=None):
    """A matrix as four extents and four strides."""
    stride = row_stride or columns
    return columns, rows, 1, 1, 1, stride, rows * stride, rows * stride


def _activations(random, format, rows, columns):
    values = random.normal(0, 1, (rows, columns))
    if format == "q8_1":
        return quantized.quantized_activations(values)
    stored = values.astype(format.replace("f", "float"))
    return stored, stored.astype(float)


def _softmax(scores):
    powers = np.exp(scores - scores.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def _causal_mask(rows, columns):
    """The rows are the last tokens, and each sees those up to itself."""
    return np.triu(np.full((rows, columns), -np.inf, "f2"), columns - rows + 1)


def dequantize(format, rows=9, columns=1024):
    blocks, values = quantized.random_weights(_random(), format, rows, columns)
    push = _push(rows, columns, columns, columns, values.size)
    groups = -(-values.size // 4096), 1, 1
    return Call(f"dequant_{format}", {0: blocks}, 1, values.astype("f2"), push, groups)


def quantize(format, rows=5, columns=1024):
    """Return a call that gives back the blocks from which its input was made."""
    random = _random()
    if format == "q8_1":
        blocks, _ = quantized.quantized_activations(random.normal(0, 1, (rows, columns)))
        values = quantized.activations_of(blocks).astype("f4")
        push, groups = _push(values.size, len(blocks)), (len(blocks), 1, 1)
        return Call("quantize_q8_1_x4", {0: values}, 1, blocks, push, groups, {0: 32})
    blocks, _ = quantized.random_weights(random, format, rows, columns)
    # The scale is taken from the value of the greatest magnitude.
    if format == "q4_0":
        blocks["low"][:, 3] &= 0xF0
    else:
        blocks["whole"] = blocks["whole"].clip(-127)
        blocks["whole"][:, 3] = 127
    values = quantized.values_of(format, blocks).astype("f4")
    divisors = [part for one in (values.size, values.size, columns) for part in _divisor(one)]
    tensors = *_tensor(rows, columns), *_tensor(rows, columns, columns // 32)
    push = _push(values.size, *tensors, 0, 0.0, 0.0, *divisors, *divisors)
    return Call(f"cpy_f32_{format}", {0: values}, 1, blocks, push, (-(-len(blocks) // 32), 1, 1))


def _divisor(number):
    """The multiplier and the shift that divide by a number."""
    shift = (number - 1).bit_length()
    return ((2**shift - number) << 32) // number + 1, shift


def matrix_vector(format, vector="f32", variant="", rows=13, columns=1280):
    random = _random()
    blocks, weights = quantized.random_weights(random, format, rows, columns)
    stored, values = _activations(random, vector, 1, columns)
    # With no stride between batches, more groups along y repeat the work.
    push = _push(columns, columns, columns, rows, 0, 0, 0, 0, 0, 1, 1, 1, 1)
    expected = (values @ weights.T).astype("f4")
    name, constants = f"mul_mat_vec_{format}_{vector}_f32{variant}", {0: 32, 1: 2, 2: 1}
    return Call(name, {0: blocks, 1: stored}, 2, expected, push, (-(-rows // 2), 1, 1), constants)


def matrix_product(format, other="f32", variant="", rows=64, tokens=32, columns=512):
    random = _random()
    blocks, weights = quantized.random_weights(random, format, rows, columns)
    stored, values = _activations(random, other, tokens, columns)
    # With no stride between batches, more groups along z repeat the work.
    shape = rows, tokens, columns, columns, columns, rows
    push = _push(*shape, 0, 0, 0, 0, 1, columns, 1, 1, 1, 1)
    # 128 invocations share a tile of 32 by 32, and each 32 of them take a quarter.
    tiles = {0: 128, 1: 32, 2: 32, 4: 16, 5: 16, 6: 2, 7: 2, 8: 2, 10: 32}
    if other != "q8_1" and format in quantized.BLOCKS:
        tiles[3] = 32
    name, groups = f"matmul_{format}_{other}{variant}", (rows // 32, tokens // 32, 1)
    expected = (values @ weights.T).astype("f4")
    return Call(name, {0: blocks, 1: stored}, 2, expected, push, groups, tiles)


def softmax(rows=6, columns=100, scale=0.125):
    scores, mask = (
        _random().normal(0, 16, (rows, columns)).astype("f4"),
        _causal_mask(rows, columns),
    )
    shape = columns, rows, columns, rows, 1, 1, 1, columns, mask.size, mask.size
    push = _push(*shape, scale, 0.0, 1.0, 1.0, 1, rows, 0)
    expected = _softmax(scores.astype(float) * scale + mask).astype("f4")
    return Call("soft_max_f32_f16", {0: scores, 1: mask}, 3, expected, push, (rows, 1, 1), {0: 32})


def layer_norm(rows=3, columns=1600):
    values = _random().normal(0.5, 2, (rows, columns)).astype("f4")
    centered = values - values.mean(-1, float, keepdims=True)
    expected = centered / np.sqrt((centered**2).mean(-1, keepdims=True) + EPSILON)
    push = _push(columns, rows, EPSILON, 0.0, 0.0, 0.0)
    return Call("norm_f32", {0: values}, 1, expected.astype("f4"), push, (rows, 1, 1))


def rms_norm(variant="", columns=1600):
    """With weights. The variant `partials` is given sums of the squares."""
    values, weights = _random().normal(0.5, 2, (2, 1, columns)).astype("f4")
    squares = values.astype(float) ** 2
    expected = (values * weights / np.sqrt(squares.mean() + EPSILON)).astype("f4")
    inputs, name, groups = {0: values, 1: weights}, "rms_norm_f32", 1
    sums = squares.reshape(-1, 64).sum(-1).astype("f4")
    if variant == "partials":
        inputs[3], name, groups = sums, "rms_norm_partials_f32", -(-columns // 128)
    push = _push(columns, *_tensor(1, columns) * 3, 0, EPSILON, 0.0, len(sums))
    return Call(name, inputs, 2, expected, push, (groups, 1, 1), {1: True})


def flash_attention(format, variant="_fp32", tokens=4, context=64, heads=2, width=32):
    """Masked attention, with keys and values in one format."""
    random, scale = _random(), width**-0.5
    queries = random.normal(0, 10, (heads, tokens, width)).astype("f4")
    stored_keys, keys = quantized.random_weights(random, format, heads * context, width)
    stored_values, values = quantized.random_weights(random, format, heads * context, width)
    keys, values = (one.reshape(heads, context, width) for one in (keys, values))
    mask = _causal_mask(tokens, context)
    attended = _softmax(queries @ keys.swapaxes(1, 2) * scale + mask) @ values

    shapes = tokens, context, heads, tokens, 1, *(heads, 1) * 3, tokens, 1, 1
    # Rows are counted in elements or blocks, and heads in bytes.
    query_strides = width, queries.nbytes // heads, queries.nbytes
    row, size = width // quantized.block_length(format), stored_keys.nbytes
    strides = *query_strides, *(row, size // heads, size) * 2
    push = _push(*shapes, *strides, scale, 0.0, 0.0, heads, 1.0, 1.0, 1, context, 1)
    # Tiles of 2 tokens by 16 keys. A row is split over 4 invocations, which any subgroup holds, and
    # a subgroup size of 0 has the kernel assume no more than that.
    constants = {0: 32, 1: 2, 2: 16, 3: width, 4: width, 6: 4, 7: 1, 8: 0, 10: 2}
    constants |= dict.fromkeys((12, 13), _TYPE_NUMBERS[format])
    constants |= dict.fromkeys((14, 15), stored_keys.itemsize)
    inputs = {0: queries, 1: stored_keys, 2: stored_values, 3: mask}
    expected, groups = attended.swapaxes(0, 1).astype("f4"), (tokens // 2, heads, 1)
    return Call(f"flash_attn_f32_f16{variant}", inputs, 5, expected, push, groups, constants)
