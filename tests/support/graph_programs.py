"""Compute shaders with a given graph, and a model of what they compute.

Each block mixes its number into a hash, and branches on the result, so the output depends on the
whole path. Blocks also use values and access chains from their dominators, however far away.
"""

from dataclasses import dataclass

from support.graphs import ancestors

LANES = 8
CELLS = 8
"""The words that each invocation owns: its seed, its result, and scratch."""
MASK = 0xFFFFFFFF
MULTIPLIER = 2654435761
# Lavapipe ends a shader's loops after 65,535 iterations in all.
STEP_LIMIT = 400

PREAMBLE = """\
OpCapability Shader
{extensions}
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main" %lane_id
OpExecutionMode %main LocalSize {lanes} 1 1
{modes}
OpDecorate %words ArrayStride 4
OpDecorate %Buffer Block
OpMemberDecorate %Buffer 0 Offset 0
OpDecorate %buffer DescriptorSet 0
OpDecorate %buffer Binding 0
OpDecorate %lane_id BuiltIn LocalInvocationIndex
%void = OpTypeVoid
%bool = OpTypeBool
%uint = OpTypeInt 32 0
%signature = OpTypeFunction %void
%words = OpTypeRuntimeArray %uint
%Buffer = OpTypeStruct %words
%buffer_pointer = OpTypePointer StorageBuffer %Buffer
%word_pointer = OpTypePointer StorageBuffer %uint
%array_pointer = OpTypePointer StorageBuffer %words
%input_pointer = OpTypePointer Input %uint
%buffer = OpVariable %buffer_pointer StorageBuffer
%lane_id = OpVariable %input_pointer Input
"""


@dataclass
class Step:
    """What one block does."""

    has_phis: bool
    far_value: int
    """A dominator whose value it adds to the hash."""
    far_pointer: int
    """A dominator through whose access chain it updates memory."""


class GraphProgram:
    """With `detour_odds`, a two-way branch takes its second edge only once in that many times."""

    def __init__(self, graph, random, maximal=False, detour_odds=2):
        self.graph, self.maximal, self.detour_odds = graph, maximal, detour_odds
        self.sources = graph.predecessors()
        self.parents = graph.immediate_dominators()
        self.steps = [self._step(block, random) for block in range(len(graph.successors))]
        self.seeds = [random.getrandbits(32) for _ in range(4 * LANES)]

    def _step(self, block, random):
        above = ancestors(self.parents, block)
        has_phis = 0 < len(self.sources[block]) < 30_000 and random.random() < 0.8
        return Step(has_phis, random.choice(above), random.choice(above))

    def _odds(self, block):
        count = len(self.graph.successors[block])
        return self.detour_odds if count == 2 and block not in self.graph.switches else count

    def model(self, seed, step_limit):
        """Return an invocation's cells at its end, or None if it runs too long."""
        cells = [seed] + [0] * (CELLS - 1)
        values, block, state, previous = {}, 0, 0, 0
        for _ in range(step_limit):
            step = self.steps[block]
            if not step.has_phis:
                state, previous = cells[0], block
            values[block] = (state * MULTIPLIER + previous + block) & MASK
            cell = 2 + values[step.far_pointer] % (CELLS - 2)
            mixed = (values[block] + (values[step.far_value] >> 7) + cells[cell]) & MASK
            cells[0] = cells[cell] = mixed
            state, previous = mixed, state
            targets = self.graph.successors[block]
            if not targets:
                cells[1] = previous
                return cells
            choice = (mixed >> 16) % self._odds(block)
            block = targets[choice if block in self.graph.switches else choice == 1]
        return None

    def trial(self, step_limit=STEP_LIMIT):
        """Return a buffer and what it must become, or None if no seed ends in time."""
        runs = [(seed, cells) for seed in self.seeds if (cells := self.model(seed, step_limit))]
        if not runs:
            return None
        runs = (runs * LANES)[:LANES]
        before = [word for seed, _ in runs for word in [seed] + [0] * (CELLS - 1)]
        return before, [word for _, cells in runs for word in cells]

    def assembly(self):
        widest = max(map(len, self.graph.successors))
        numbers = {*range(max(len(self.steps), widest, self.detour_odds, 16) + 1), MULTIPLIER}
        lines = [
            PREAMBLE.format(
                lanes=LANES,
                extensions='OpExtension "SPV_KHR_maximal_reconvergence"' * self.maximal,
                modes="OpExecutionMode %main MaximallyReconvergesKHR" * self.maximal,
            ),
            *(f"%n{number} = OpConstant %uint {number}" for number in sorted(numbers)),
            "%main = OpFunction %void None %signature",
        ]
        for block in self.graph.layout():
            lines += [f"%b{block} = OpLabel", *self._body(block), *self._ending(block)]
        return "\n".join([*lines, "OpFunctionEnd\n"])

    def _body(self, b):
        step = self.steps[b]
        if b == 0:
            yield "%lane = OpLoad %uint %lane_id"
            yield f"%base = OpIMul %uint %lane %n{CELLS}"
            yield "%scratch = OpIAdd %uint %base %n2"
            yield "%result_index = OpIAdd %uint %base %n1"
            yield "%seed = OpAccessChain %word_pointer %buffer %n0 %base"
        if step.has_phis:
            # In a one-block loop the second phi reads the first, as it was before.
            for name, carried in (("state", "mixed"), ("previous", "state")):
                entries = " ".join(f"%{carried}{source} %b{source}" for source in self.sources[b])
                yield f"%{name}{b} = OpPhi %uint {entries}"
        else:
            yield f"%state{b} = OpLoad %uint %seed"
            yield f"%previous{b} = OpCopyObject %uint %n{b}"
        yield f"""\
%scaled{b} = OpIMul %uint %state{b} %n{MULTIPLIER}
%summed{b} = OpIAdd %uint %scaled{b} %previous{b}
%value{b} = OpIAdd %uint %summed{b} %n{b}
%offset{b} = OpUMod %uint %value{b} %n{CELLS - 2}
%index{b} = OpIAdd %uint %scratch %offset{b}
%array{b} = OpAccessChain %array_pointer %buffer %n0
%pointer{b} = OpAccessChain %word_pointer %array{b} %index{b}
%far{b} = OpShiftRightLogical %uint %value{step.far_value} %n7
%old{b} = OpLoad %uint %pointer{step.far_pointer}
%partial{b} = OpIAdd %uint %value{b} %far{b}
%mixed{b} = OpIAdd %uint %partial{b} %old{b}
OpStore %pointer{step.far_pointer} %mixed{b}
OpStore %seed %mixed{b}"""

    def _ending(self, b):
        targets = self.graph.successors[b]
        if not targets:
            yield f"%result{b} = OpAccessChain %word_pointer %buffer %n0 %result_index"
            yield f"OpStore %result{b} %state{b}"
        else:
            yield f"%high{b} = OpShiftRightLogical %uint %mixed{b} %n16"
            yield f"%choice{b} = OpUMod %uint %high{b} %n{self._odds(b)}"
            yield f"%first{b} = OpINotEqual %bool %choice{b} %n1"
        yield from self.graph.ending(b, f"%choice{b}", f"%first{b}")
