"""Checks the layout passes, by execution and with an independent judge of layouts."""

import random
import struct

import spvkit
from support import oracles

PASSES = ("transpose-row-major", "decompose-strided-matrices", "decompose-strided-arrays")
SCALAR = ("--scalar-block-layout",)
INDICES = 3
BUFFER_SIZE = 60_000


def filled(seed, size=BUFFER_SIZE):
    """Bytes that are ordinary numbers when read as floats of any width."""
    numbers = random.Random(seed)
    return struct.pack(f"<{size // 2}H", *numbers.choices(range(0x3000, 0x5000), k=size // 2))


BUFFERS = {binding: filled(binding) for binding in range(3)}
BUFFERS[INDICES] = struct.pack("<32I", *range(32))


def execute(module, buffers=BUFFERS, **options):
    return oracles.execute_buffers(module, buffers, **options)


def differences(left, right):
    """The first few (binding, byte) at which two results differ."""
    pairs = [
        (key, zip(left[key], right[key], strict=True)) for key in left if left[key] != right[key]
    ]
    return [(key, n) for key, both in pairs for n, (a, b) in enumerate(both) if a != b][:8]


def round_up(size, alignment):
    return -(-size // alignment) * alignment


def _measure(type):
    """WGSL's size and alignment. There is no size if a length is open."""
    if type.kind == "Struct":
        end, most = 0, 1
        for member, decorations in zip(type.members, type.member_decorations, strict=True):
            size, alignment = _measure(member)
            most = max(most, alignment)
            if None in (end, size):
                end = None
            else:
                end = max(end, decorations.get("Offset", [round_up(end, alignment)])[0] + size)
        return end and round_up(end, most), most
    if type.kind not in ("Vector", "Matrix", "Array", "RuntimeArray"):
        size = 8 if type.kind == "Pointer" else (type.width or 32) // 8
        return size, size
    size, alignment = _measure(type.element)
    if type.kind == "Vector":
        return size * type.length, size * (2 if type.length == 2 else 4)
    return size and type.length and round_up(size, alignment) * type.length, alignment


def faults(module):
    """The kinds of layout in a module that WebGPU cannot express."""
    found = set()
    for type in module.types:
        if type.kind.endswith("Array") and "ArrayStride" in type.decorations:
            size, alignment = _measure(type.element)
            if size and type.decorations["ArrayStride"] != (round_up(size, alignment),):
                found.add("array-stride")
        for member, decorations in zip(type.members, type.member_decorations, strict=True):
            if decorations.get("Offset", [0])[0] % _measure(member)[1]:
                found.add("misaligned")
            while member.kind.endswith("Array"):
                member = member.element
            if "RowMajor" in decorations:
                found.add("row-major")
            elif decorations.get("MatrixStride") not in (None, (_measure(member)[1],)):
                found.add("matrix-stride")
    return found


def rewrite(module, *passes, env="vulkan1.1", flags=(), run=execute):
    """Apply passes one by one. Each must keep the module valid, and the bytes that it leaves."""
    assert not oracles.complaint(module, env, flags)
    expected = run and run(module)
    twin, known = spvkit.load(bytes(module)), {problem.code for problem in spvkit.check(module)}
    for name in passes or PASSES:
        if spvkit.run(module, name).changed:
            assert not oracles.complaint(module, env, flags), name
            assert {problem.code for problem in spvkit.check(module)} <= known
            assert not run or differences(run(module), expected) == [], name
            assert not spvkit.run(module, name).changed, name
        spvkit.run(twin, name)
        assert bytes(twin) == bytes(module), name
    assert passes or not faults(module)
    return module
