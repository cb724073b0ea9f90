"""Random GLSL in which constants and run-time values mix in locals, statics and arguments."""

from support.resources import OUT

_PRELUDE = f"""{OUT}
struct Box {{ uint x; uvec3 v; uint list[3]; }};
const uint TABLE[3] = {{ 2, 0, 7 }};
const Box FIRST = Box(1, uvec3(2, 3, 4), TABLE);
uint g = 1, h = 2; Box shelf = FIRST;
"""
_BOXES = ("own", "lent", "shelf")


class _Writer:
    def __init__(self, random):
        self.random, self.functions, self.loops = random, 0, 0

    def index(self, depth):
        return f"({self.value(depth + 1)}) % 3u"

    def place(self, depth=0):
        pick = self.random.choice
        if depth > 2 or self.random.random() < 0.5:
            return pick(["a", "b", "p", "q", "g", "h"])
        part = pick(["x", "v.y", "v.z", "list[1]", "list[2]", "list[#]", "v[#]"])
        return f"{pick(_BOXES)}.{part.replace('#', self.index(depth))}"

    def value(self, depth=0):
        kind = self.random.randrange(12 if depth < 2 else 7)
        if kind < 2:
            return f"{self.random.randrange(5)}u"
        if kind < 7:
            return self.place(depth)
        left, right = self.value(depth + 1), self.value(depth + 1)
        return [
            f"({left} + {right})",
            f"({left} ^ {right} * 3u)",
            f"({self.condition(depth + 1)} ? {left} : {right})",
            f"TABLE[{self.index(depth)}]",
            f"words[{self.random.randrange(2)}]",
        ][kind - 7]

    def condition(self, depth=0):
        return f"{self.value(depth + 1)} {self.random.choice(['<', '==', '!='])} {self.value(2)}"

    def block(self, depth, jumps=()):
        count = self.random.randint(1, 2 if depth else 6)
        return " ".join(self.statement(depth + 1, jumps) for _ in range(count))

    def statement(self, depth, jumps):
        pick = self.random.choice
        match self.random.randrange(12 if depth < 3 else 8):
            case 0:
                return f"{pick(_BOXES)} = {pick([*_BOXES, 'FIRST'])};"
            case 1:
                return f"{pick(_BOXES)}.v.zx = {pick(_BOXES)}.v.xy + {self.value(1)};"
            case 2:
                return f"words[2] = words[2] * 31u + {self.value()};"
            case 3 | 4 if self.functions:
                arguments = f"{self.value()}, {pick('abgh')}, {pick(_BOXES)}"
                return f"p = f{self.random.randrange(self.functions)}({arguments});"
            case 8:
                arms = self.block(depth, jumps), self.block(depth, jumps)
                return f"if ({self.condition()}) {{ {arms[0]} }} else {{ {arms[1]} }}"
            case 9:
                return f"if ({self.condition()}) {pick([*jumps, f'return {self.value()}'])};"
            case 10:
                self.loops += 1
                n, body = f"n{self.loops}", self.block(depth, ("break", "continue"))
                return f"for (uint {n} = 0; {n} < {self.index(1)}; {n}++) {{ {body} }}"
            case 11:
                arms = [self.block(depth, (*jumps, "break")) for _ in range(3)]
                cases = "case 0: {} case 1: {} break; default: {}".format(*arms)
                return f"switch ({self.index(0)}) {{ {cases} }}"
        return f"{self.place()} = {self.value()};"


def program(random):
    """It reads words 0 and 1, and leaves a hash of what it did in words 2 and 3."""
    writer, lines = _Writer(random), [_PRELUDE]
    for number in range(random.randint(1, 4)):
        lines.append(
            f"""uint f{number}(uint p, inout uint q, inout Box lent) {{
                uint a = 1, b = 2; Box own = FIRST;
                {writer.block(0)}
                return {writer.value()} + own.x + lent.list[1];
            }}"""
        )
        writer.functions += 1
    lines.append(
        f"""void main() {{
            uint q = 3; Box box = FIRST;
            uint result = f{writer.functions - 1}(0, q, box);
            words[3] = result + 3 * q + 5 * g + 7 * box.v.z + 11 * shelf.list[2];
        }}"""
    )
    return "\n".join(lines)
