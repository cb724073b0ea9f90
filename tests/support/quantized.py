"""ggml's block formats, in NumPy: random weights in each, and the values that they stand for."""

import numpy as np

_SCALE = ("scale", "<f2")
BLOCKS = {
    "q4_0": np.dtype([_SCALE, ("low", "u1", 16)]),
    "iq4_nl": np.dtype([_SCALE, ("low", "u1", 16)]),
    "q5_1": np.dtype([_SCALE, ("least", "<f2"), ("high", "u1", 4), ("low", "u1", 16)]),
    "q8_0": np.dtype([_SCALE, ("whole", "i1", 32)]),
    "q4_k": np.dtype([_SCALE, ("least", "<f2"), ("factors", "u1", 12), ("low", "u1", (4, 32))]),
    "q6_k": np.dtype(
        [("low", "u1", (2, 64)), ("high", "u1", (2, 32)), ("factors", "i1", 16), _SCALE]
    ),
}
# Four blocks of activations, each with its scale and the sum of its values.
Q8_1_X4 = np.dtype([("scale_and_sum", "<f2", (4, 2)), ("whole", "i1", (4, 32))])
_IQ4_LEVELS = np.array([-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113])
# These give weights of about 0.1.
_TYPICAL_SCALES = {"q4_0": 2e-2, "q5_1": 1e-2, "q4_k": 4e-4, "q6_k": 1e-4}


def random_weights(random, format, rows, columns):
    """Return a matrix as a kernel reads it, and its values."""
    if format in ("f32", "f16"):
        stored = random.normal(0, 0.1, (rows, columns)).astype(format.replace("f", "float"))
        return stored, stored.astype(float)
    count = rows * columns // block_length(format)
    blocks = np.frombuffer(bytearray(random.bytes(count * BLOCKS[format].itemsize)), BLOCKS[format])
    blocks["scale"] = _TYPICAL_SCALES.get(format, 1.5e-3) * random.uniform(0.5, 1.5, count)
    if "least" in blocks.dtype.names:
        blocks["least"] = blocks["scale"] * (-15.5 if format == "q5_1" else 7.5)
    return blocks, values_of(format, blocks).reshape(rows, columns)


def block_length(format):
    return 1 if format not in BLOCKS else 256 if format.endswith("_k") else 32


def values_of(format, blocks):
    """Return a row for each block."""
    scale = blocks["scale"].astype(float)[:, None]
    if format == "q8_0":
        return scale * blocks["whole"]
    low = np.concatenate([blocks["low"] & 15, blocks["low"] >> 4], axis=-1).astype(int)
    low = low.reshape(len(blocks), -1)
    if format == "q4_0":
        return scale * (low - 8)
    if format == "iq4_nl":
        return scale * _IQ4_LEVELS[low]
    if format == "q6_k":
        high = np.concatenate([blocks["high"] >> shift & 3 for shift in (0, 2, 4, 6)], axis=-1)
        return scale * blocks["factors"].repeat(16, 1) * (low + 16 * high.reshape(-1, 256) - 32)
    least = blocks["least"].astype(float)[:, None]
    if format == "q5_1":
        return scale * (low + 16 * np.unpackbits(blocks["high"], 1, bitorder="little")) + least
    # Sixteen factors of 6 bits. The last eight borrow the spare bits of the first.
    first, second, rest = np.split(blocks["factors"], 3, axis=1)
    scales = np.hstack([first & 63, rest & 15 | first >> 6 << 4]).repeat(32, 1)
    leasts = np.hstack([second & 63, rest >> 4 | second >> 6 << 4]).repeat(32, 1)
    return scale * scales * low - least * leasts


def quantized_activations(values):
    """Return them as q8_1, and the values that those blocks stand for."""
    groups = values.reshape(-1, 4, 32)
    scale = (abs(groups).max(-1, keepdims=True) / 127).astype("f2").astype(float)
    blocks = np.zeros(len(groups), Q8_1_X4)
    blocks["whole"] = np.clip(np.rint(groups / scale), -127, 127)
    sums = scale * blocks["whole"].sum(-1, keepdims=True)
    blocks["scale_and_sum"] = np.concatenate([scale, sums], axis=-1)
    return blocks, activations_of(blocks).reshape(values.shape)


def activations_of(blocks):
    return blocks["scale_and_sum"][..., :1].astype(float) * blocks["whole"]
