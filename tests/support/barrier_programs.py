"""Seeded GLSL compute programs with barriers under every kind of condition, and with no race.

A variable whose name starts with `u` is the same throughout a workgroup at run time, and one with
`v` varies. A barrier is reached by all invocations or by none, which WGSL often cannot prove.
"""

import random
from dataclasses import dataclass, replace

from support import oracles
from support.binaries import pack

# More than a subgroup, so that a lost barrier shows.
INVOCATIONS = 16
GROUPS = 2
EDGES = (0, 1, 2, 3, 31, 32, 0xFFFF, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFE, 0xFFFFFFFF)

DECLARATIONS = f"""#version 460
layout(local_size_x = {INVOCATIONS}) in;
layout(binding = 0) buffer Written {{ uint zero; uint given[3]; uint results[]; }} written;
layout(binding = 1) buffer Unwritten {{ uint given[4]; }} unwritten;
layout(binding = 2) readonly buffer Fixed {{ uint given[4]; }} constant;
layout(constant_id = 0) const uint SETTING = 5;
shared uint tile[{INVOCATIONS}];
shared uvec2 broadcast;
shared uint counter;
uint u_global;
uint v_global;
#define ID gl_LocalInvocationIndex
#define RESULT written.results[gl_GlobalInvocationID.x]
#define LOCALS uint u_pair[2] = uint[](u1, 7u); uvec2 mixed = uvec2(u0, v0);
uint load_broadcast() {{ return broadcast.y; }}
"""
PROVABLY_UNIFORM = (
    "u0",
    "u1",
    "u_pair[1]",
    "SETTING",
    "constant.given[u0 & 3u]",
    "uint(written.results.length())",
)
UNIFORM_AT_RUN_TIME = (
    "written.given[0]",
    "written.given[u1 % 3u]",
    "unwritten.given[2]",
    "broadcast.x",
    "broadcast[u0 & 1u]",
    "u_global",
    "mixed.x",
    "counter",
    "load_broadcast()",
    "gl_WorkGroupID.x",
    "gl_NumWorkGroups.x",
    "gl_GlobalInvocationID.y",
    f"(gl_GlobalInvocationID.x / {INVOCATIONS}u)",
    "(v0 & written.zero)",
)
VARYING = ("v0", "v0", "v1", "v_global", "ID", "gl_GlobalInvocationID.x", "RESULT")
NEVER = ("written.zero != 0u", "ID > written.zero + 99u", "(v0 & written.zero) != 0u")
OPERATIONS = (
    "({0} + {1})",
    "({0} - {1})",
    "({0} * {1})",
    "({0} ^ {1})",
    "({0} / ({1} | 1u))",
    "({0} % ({1} | 1u))",
    "({0} << ({1} & 31u))",
    "uint(int({0}) >> ({1} & 31u))",
    "uint(int({0}) / int({1} >> 1 | 1u))",
    "uint(min(int({0}), -int({1})))",
    "(uint(abs(int({0}))) + uint(findMSB({1})))",
)


@dataclass(frozen=True)
class Place:
    """What may be written at a point in a function."""

    depth: int
    is_converged: bool
    """Whether all invocations are here if any is."""
    jumps: tuple[str, ...]
    """The jumps that the invocations here may take."""
    all_jumps: tuple[str, ...]

    def diverged(self, *jumps):
        return replace(self, is_converged=False, jumps=jumps if self.is_converged else self.jumps)

    def inside(self, *jumps):
        return replace(self, jumps=self.jumps + jumps, all_jumps=self.all_jumps + jumps)


@dataclass(frozen=True)
class Callee:
    name: str
    is_converged: bool
    has_uniform_result: bool


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        # How often to write what WGSL takes to vary. When it is rare, one choice decides.
        self.difficulty = self.random.choice((0.02, 0.08, 0.25, 0.6))
        self.callees = []
        self.counters = []
        self.statements_left = 0

    def chance(self, probability):
        return self.random.random() < probability

    def leaf(self, varies):
        if varies:
            return self.random.choice(VARYING)
        if self.chance(self.difficulty):
            return self.random.choice(UNIFORM_AT_RUN_TIME)
        return self.random.choice((*PROVABLY_UNIFORM, *self.counters))

    def value(self, varies):
        left = self.leaf(varies)
        for _ in range(self.random.randrange(3)):
            right = f"{self.random.choice(EDGES)}u" if self.chance(0.5) else self.leaf(varies)
            left = self.random.choice(OPERATIONS).format(left, right)
        return left

    def call(self, callee):
        return f"{callee.name}({self.value(False)}, u1, v0)"

    def condition(self, place, varies):
        test = f"{self.value(varies)} % 3u {self.random.choice(('==', '!=', '!='))} 1u"
        callees = [one for one in self.callees if one.has_uniform_result]
        if callees and place.is_converged and not varies and self.chance(0.2):
            other = f"{self.call(self.random.choice(callees))} % 3u != 0u"
        elif self.chance(0.2):
            other = f"{self.value(varies)} > {self.value(False)}"
        else:
            return test
        return f"({test} {self.random.choice(('&&', '||'))} {other})"

    def block(self, place):
        inner = replace(place, depth=place.depth + 1)
        return "".join(self.statement(inner) for _ in range(self.random.randint(1, 3)))

    def statement(self, place):
        self.statements_left -= 1
        kinds = [self.assignment, self.assignment]
        if place.is_converged:
            kinds += [self.exchange, self.exchange]
        if place.depth < 4 and self.statements_left > 0:
            kinds += [self.selection, self.selection, self.loop, self.loop, self.switch]
            kinds += [self.jump, self.jump, self.call_statement, self.call_statement]
            kinds += [self.unreached] * self.chance(3 * self.difficulty)
        return self.random.choice(kinds)(place) + "\n"

    def assignment(self, place):
        if place.is_converged and self.chance(0.5):
            target = self.random.choice(("u0", "u1", "u_global", "u_pair[u0 & 1u]", "mixed.x"))
            return f"{target} = {self.value(False)};"
        target = self.random.choice(("v0", "v1", "v_global", "RESULT"))
        return f"{target} = {target} * 31u + {self.value(True)};"

    def exchange(self, _place):
        other = self.random.randrange(1, INVOCATIONS)
        value = self.value(True)
        return self.random.choice(
            [
                f"tile[ID] = {value} + ID; barrier();"
                f" v0 = v0 * 3u + tile[(ID + {other}u) % {INVOCATIONS}u]; barrier();",
                f"tile[ID] = v0; barrier(); v1 += tile[ID ^ {other}u]; barrier();",
                f"v1 += {value}; barrier(); if (ID == {other}u) broadcast = uvec2(v0, v1);"
                " barrier();",
                f"v1 += {value}; barrier(); atomicAdd(counter, v1); barrier(); v0 ^= counter;",
                f"tile[ID] = v0; barrier(); u0 += tile[{other}]; barrier();"
                if self.chance(2 * self.difficulty)
                else "barrier();",
            ]
        )

    def call_statement(self, place):
        callees = [one for one in self.callees if place.is_converged or not one.is_converged]
        if not callees:
            return self.assignment(place)
        callee = self.random.choice(callees)
        target = "u0" if callee.has_uniform_result else "v1"
        return f"{target} = {self.call(callee)};"

    def branch(self, place):
        """Whether a new construct's condition varies, and the place inside it."""
        varies = self.chance(0.2 if place.is_converged else 0.7)
        return varies, place.diverged() if varies else place

    def selection(self, place):
        varies, inner = self.branch(place)
        text = f"if ({self.condition(place, varies)}) {{\n{self.block(inner)}}}"
        return text + (f" else {{\n{self.block(inner)}}}" if self.chance(0.5) else "")

    def jump(self, place):
        if not place.jumps:
            return self.assignment(place)
        condition = self.condition(place, not place.is_converged)
        before = self.block(place) if self.chance(0.3) else ""
        return f"if (!({condition})) {{ {before}{self.random.choice(place.jumps)} }}"

    def unreached(self, place):
        """Anything may stand where no invocation comes, even if they diverged on the way."""
        inner = replace(place, is_converged=True, jumps=place.all_jumps)
        body = self.block(inner) if self.chance(0.6) else ""
        jump = self.random.choice(place.all_jumps) if self.chance(0.6) else "barrier();"
        return f"if ({self.random.choice(NEVER)}) {{\n{body}{jump} }}"

    def tail(self, place, jump):
        """After a construct's last barrier, some invocations may jump to its end."""
        if not self.chance(0.1 + self.difficulty):
            return ""
        inner = place.diverged(jump)
        return f"if ({self.condition(inner, True)}) {jump}\n{self.block(inner)}"

    def loop(self, place):
        varies, inner = self.branch(place)
        inner = inner.inside("break;", "continue;")
        counter = f"i{place.depth}"
        test = f"{counter} < 1u + {self.value(varies)} % 3u"
        if self.chance(0.2):
            test += f" && {self.condition(inner, varies)}"
        outer = self.counters
        self.counters = [*outer, counter] if inner.is_converged else outer
        body = self.block(inner) + self.tail(inner, "continue;")
        self.counters = outer
        if self.chance(0.15) and "continue;" not in body:
            body += self.random.choice([jump for jump in inner.jumps if jump != "continue;"])
        start = f"uint {counter} = 0u;"
        return self.random.choice(
            [
                f"for ({start} {test}; {counter}++) {{\n{body}}}",
                f"{{ {start} do {{ {counter}++;\n{body}}} while ({test}); }}",
                f"{{ {start} while (true) {{ {counter}++;\n{body}if (!({test})) break; }} }}"
                if "continue;" not in body
                else f"{{ {start} while ({test}) {{ {counter}++;\n{body}}} }}",
            ]
        )

    def switch(self, place):
        varies, inner = self.branch(place)
        inner = inner.inside("break;")
        labels = ["case 0u:", "case 1u: case 3u:", "default:"]
        self.random.shuffle(labels)
        text = f"switch ({self.value(varies)} % 5u) {{\n"
        for label in labels[: self.random.randint(2, 3)]:
            text += f"{label}\n{self.block(inner)}"
            if self.chance(0.6):
                text += f"{self.tail(inner, 'break;')}break;\n"
        return text + "}"

    def body(self, is_converged, leave, may_leave_apart, size):
        self.statements_left = size
        place = Place(0, is_converged, (leave,), (leave,))
        text = self.block(place) + self.block(place)
        return text + (self.tail(place, leave) if may_leave_apart else "") + leave

    def function(self):
        is_converged = self.chance(0.8)
        callee = Callee(f"f{len(self.callees)}", is_converged, is_converged and self.chance(0.5))
        leave = "return u0 + u1;" if callee.has_uniform_result else "return v0 ^ v1;"
        alike = [one for one in self.callees if replace(one, name=callee.name) == callee]
        if alike:
            leave = f"return {self.call(self.random.choice(alike))};"
        body = self.body(is_converged, leave, not (callee.has_uniform_result or alike), 5)
        self.callees.append(callee)
        return (
            f"uint {callee.name}(uint u0, inout uint u1, inout uint v0) {{\n"
            f"uint v1 = v0 + 1u;\nLOCALS\n{body}\n}}\n"
        )

    def program(self):
        functions = "".join(self.function() for _ in range(self.random.randrange(4)))
        leave = "{ RESULT = RESULT * 31u + v0 + 3u * v1 + 5u * v_global + 7u * u0 + u1; return; }"
        return f"""{DECLARATIONS}{functions}void main() {{
uint u0 = constant.given[0] + gl_WorkGroupID.x, u1 = constant.given[2];
uint v0 = RESULT, v1 = ID;
LOCALS
u_global = constant.given[3];
v_global = v0 >> 3;
if (ID == 0u) {{ broadcast = uvec2(v0, unwritten.given[0]); counter = 0u; }}
barrier();
{self.body(True, leave, True, 10)}
}}
"""


def source(seed):
    return Generator(seed).program()


def module(seed):
    """Odd seeds are optimized, which gives phis in place of variables and calls."""
    return oracles.glslc(source(seed), "-O" if seed % 2 else "-O0")


def buffers(seed):
    """What each binding holds at the start."""
    choices = random.Random(seed)

    def words(count):
        return [
            choices.choice((choices.choice(EDGES), choices.getrandbits(32))) for _ in range(count)
        ]

    return {0: pack([0, *words(3 + GROUPS * INVOCATIONS)]), 1: pack(words(4)), 2: pack(words(4))}
