"""Random kernels on integers of every width, whose invocations write neighbouring bytes.

Each invocation owns one record in a buffer and one in workgroup memory. The records are packed, so
most start in mid-word. No two invocations write the same byte, and no operation is undefined.
"""

from random import Random

from support import oracles

INVOCATIONS, GROUPS = 16, 2
# More than the records of all invocations can take.
BUFFER_SIZE = INVOCATIONS * GROUPS * 256
WIDTHS = (8, 8, 8, 16, 16, 32, 64)


def _type(width, is_signed, count):
    if count == 1:
        return f"{'' if is_signed else 'u'}int{width}_t"
    return f"{'i' if is_signed else 'u'}{width}vec{count}"


class Program:
    def __init__(self, seed):
        self.random = random = Random(seed)
        # Without wide members, records and their stride are not aligned to words.
        self.member_widths = WIDTHS[: (3, 5, 5, 7)[seed % 4]]
        self.is_scalar = seed % 3 != 0
        self.members = [self._member(f"m{at}") for at in range(random.randint(2, 5))]
        self.flags = ["-O"] * (seed % 2)

    def _member(self, name):
        width, is_signed = self.random.choice(self.member_widths), self.random.random() < 0.5
        count = self.random.choice((1, 1, 2, 3, 4))
        length = self.random.choice((0, 0, 3, 19)) if width * count <= 16 else 0
        return name, width, is_signed, count, length

    def _place(self, record, *, is_whole=False):
        """Return a part of a record, with its width, sign and count."""
        name, width, is_signed, count, length = self.random.choice(self.members)
        text = f"{record}.{name}"
        if length:
            text += f"[{self._index(length)}]"
        if count > 1 and not (is_whole and self.random.random() < 0.6):
            text, count = f"{text}[{self._index(count)}]", 1
        return text, width, is_signed, count

    def _index(self, length):
        return self.random.choice(
            (self.random.randrange(length), f"(id + {length // 2}) % {length}")
        )

    def _value(self, width, is_signed, records, depth=2):
        random, type = self.random, _type(width, is_signed, 1)
        if depth == 0:
            return f"{type}({self._place(random.choice(records))[0]})"
        left, right = (self._value(width, is_signed, records, depth - 1) for _ in range(2))
        other = self._value(random.choice(WIDTHS), not is_signed, records, depth - 1)
        return random.choice(
            [
                f"({left} {random.choice('+-*^|')} {right})",
                f"({left} {random.choice(['<<', '>>'])} ({right} & {type}({width - 1})))",
                f"({left} / ({right} & {type}(63) | {type}(2)))",
                f"({left} < {right} ? {left} : ~{right})",
                f"{random.choice(['min', 'max'])}({left}, {right})",
                f"{type}({other})",
            ]
        )

    def _stores(self, target, records):
        for _ in range(4):
            place, width, is_signed, count = self._place(target, is_whole=True)
            parts = ", ".join(
                self._value(width, is_signed, records, 2 - count // 2) for _ in range(count)
            )
            yield f"{place} = {_type(width, is_signed, count)}({parts});"

    def source(self):
        members = (
            f"{_type(width, is_signed, count)} {name}{f'[{length}]' if length else ''};"
            for name, width, is_signed, count, length in self.members
        )
        layout, lines = "scalar" if self.is_scalar else "std430", "\n".join
        neighbour = f"tile[(lane + 1) % {INVOCATIONS}]"
        return f"""#version 460
            #extension GL_EXT_shader_explicit_arithmetic_types : require
            #extension GL_EXT_scalar_block_layout : require
            layout(local_size_x = {INVOCATIONS}) in;
            struct Record {{ {" ".join(members)} }};
            layout(binding = 0, {layout}) readonly buffer In {{ uint8_t first; Record given[]; }};
            layout(binding = 1, {layout}) buffer Out {{ uint8_t head[3]; Record made[]; }};
            shared Record tile[{INVOCATIONS}];
            void main() {{
                uint id = gl_GlobalInvocationID.x, lane = gl_LocalInvocationID.x;
                if (id < 3) head[id] += first;
                tile[lane] = given[id];
                {lines(self._stores("tile[lane]", ["given[id + 1]", "tile[lane]", "made[id]"]))}
                barrier();
                if (id % 3 == 1) made[id] = {neighbour};
                {lines(self._stores("made[id]", ["given[id]", neighbour, "made[id]"]))}
            }}"""

    def module(self):
        return oracles.glslc(self.source(), *self.flags, env="vulkan1.2")

    def buffers(self):
        return {binding: self.random.randbytes(BUFFER_SIZE) for binding in (0, 1)}
