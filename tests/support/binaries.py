"""Takes binaries apart and puts them together, without spvkit."""

import struct

LOOP_MERGE, SELECTION_MERGE = 246, 247
HEADER_BYTES = 20


def pack(words):
    return struct.pack(f"<{len(words)}I", *words)


def unpack(data):
    return list(struct.unpack(f"<{len(data) // 4}I", data))


def instructions(binary):
    """Yield each opcode with its operands."""
    words, position = unpack(binary), HEADER_BYTES // 4
    while position < len(words):
        count, opcode = divmod(words[position], 1 << 16)
        yield opcode, words[position + 1 : position + count]
        position += count


def encode(opcode, operands):
    return pack([(len(operands) + 1) << 16 | opcode, *operands])


def without_merges(binary):
    kept = (
        found for found in instructions(binary) if found[0] not in (LOOP_MERGE, SELECTION_MERGE)
    )
    return binary[:HEADER_BYTES] + b"".join(encode(*found) for found in kept)


def without_generator(binary):
    return binary[:8] + binary[12:]
