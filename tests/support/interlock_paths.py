"""Follows every path of a fragment shader, through its calls, in the text that spirv-dis prints.

It shares nothing with spvkit. A *point* is a call stack and a line. A store is known by its last
operand and those of the calls that lead to it, which does not depend on the copy of a function
that it is in.
"""

import re
from collections import defaultdict

from support import oracles
from support.graphs import flood

BEGIN, END = "OpBeginInvocationInterlockEXT", "OpEndInvocationInterlockEXT"
DISCARDS = ("OpKill", "OpTerminateInvocation")
RETURNS = ("OpReturn", "OpReturnValue")
BRANCHES = ("OpBranch", "OpBranchConditional", "OpSwitch")


class Paths:
    """The paths of each entry point of a module: `Paths.of(module)["main"]`."""

    @classmethod
    def of(cls, module):
        text = oracles.output("spirv-dis", "--raw-id", "-", data=bytes(module)).decode()
        parsed = re.findall(r"^ *(?:(%\d+) = )?(Op.*)", text, re.M)
        lines = [rest.split() for _, rest in parsed]
        places = {result: line for line, (result, _) in enumerate(parsed) if result}
        entries = (words for words in lines if words[0] == "OpEntryPoint")
        return {words[3].strip('"'): cls(lines, places, words[2]) for words in entries}

    def __init__(self, lines, places, function):
        self.lines, self.places = lines, places
        modes = (words[1:3] for words in lines if words[0] == "OpExecutionMode")
        self.has_mode = any(target == function and "Interlock" in mode for target, mode in modes)
        self.start = ((), places[function])
        self.points = flood([self.start], self.following)

    def opcode(self, point):
        return self.lines[point[1]][0]

    def following(self, point):
        stack, line = point
        opcode, *operands = self.lines[line]
        if opcode == "OpFunctionCall":
            return [((*stack, line), self.places[operands[1]])]
        if opcode in RETURNS:
            return [(stack[:-1], stack[-1] + 1)] if stack else []
        if opcode in BRANCHES:
            named = (self.places[word] for word in operands if word.startswith("%"))
            return [(stack, place) for place in named if self.lines[place][0] == "OpLabel"]
        return [] if opcode in (*DISCARDS, "OpUnreachable") else [(stack, line + 1)]

    def _states(self, update):
        """Each point with each history that it can have, where `update` adds an opcode to one."""

        def following(state):
            point, history = state
            return [(to, update(history, self.opcode(point))) for to in self.following(point)]

        return flood([(self.start, "")], following)

    def endings(self):
        """Each way to end, with the first few begins and ends that ran, such as `return:BE`."""
        letters = {BEGIN: "B", END: "E"}
        states = self._states(lambda history, opcode: (history + letters.get(opcode, ""))[:3])
        found = set()
        for point, history in states:
            if self.opcode(point) in DISCARDS:
                found.add(f"discard:{history}")
            elif self.opcode(point) in RETURNS and not point[0]:
                found.add(f"return:{history}")
            elif not "BE".startswith(history):
                found.add(f"running:{history}")
        return found

    def is_right(self):
        if not self.has_mode:
            return not any(self.opcode(point) in (BEGIN, END) for point in self.points)
        return self.endings() <= {"return:BE", "discard:BE", "discard:"}

    def _openness(self):
        return self._states(lambda history, opcode: {BEGIN: "B", END: ""}.get(opcode, history))

    def inside(self):
        """The stores that some path runs between a begin and the next end."""
        return self.stores(point for point, is_open in self._openness() if is_open)

    def outside(self):
        return self.stores(point for point, is_open in self._openness() if not is_open)

    def hull(self):
        """The stores that any one section must cover, if it covers all the present ones."""
        sources = defaultdict(list)
        for point in self.points:
            for target in self.following(point):
                sources[target].append(point)
        begun = flood([at for at in self.points if self.opcode(at) == BEGIN], self.following)
        covered = [point for point in begun if self.opcode(point) in (BEGIN, END)]
        covered += [point for point, is_open in self._openness() if is_open]
        return self.stores(begun & flood(covered, sources.__getitem__))

    def stores(self, points):
        return {self._step(point) for point in points if self.opcode(point) == "OpStore"}

    def _step(self, point):
        return tuple(self.lines[line][-1] for line in (*point[0], point[1]))

    def order(self):
        """Each store, with the stores and endings that can come next."""

        def is_event(point):
            return self.opcode(point) == "OpStore" or not self.following(point)

        def name(point):
            return self._step(point) if self.opcode(point) == "OpStore" else self.opcode(point)

        pairs = set()
        for point in [self.start, *filter(is_event, self.points)]:
            ahead = flood(
                self.following(point), lambda at: [] if is_event(at) else self.following(at)
            )
            pairs |= {(name(point), name(event)) for event in ahead if is_event(event)}
        return pairs
