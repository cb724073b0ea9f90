"""A pointer that is carried around any control-flow graph, with a model of what that computes.

Each block takes the pointer by a phi, passes it to a callee, and may move it. The callee changes
the word that it points to, and folds it into a checksum, which decides the next branch.
"""

from support import cases

_MASK = 2**32 - 1
_LONGEST_RUN = 60
_WORDS = 4
_MOVES = ("keep", "keep", "index", "other-root", "returned", "dominator")
_FUNCTIONS = """\
%touch = OpFunction %uint None %touch_type
%target = OpFunctionParameter %pointer
%touch_entry = OpLabel
%sum_pointer = OpAccessChain %word_pointer %buffer %n0 %n0
%sum = OpLoad %uint %sum_pointer
%old = OpLoad %uint %target
%product = OpIMul %uint %sum %n7
%folded = OpIAdd %uint %product %old
%new = OpIAdd %uint %folded %n3
OpStore %sum_pointer %folded
OpStore %target %new
%high = OpShiftRightLogical %uint %folded %n2
OpReturnValue %high
OpFunctionEnd
%element = OpFunction %pointer None %element_type
%array = OpFunctionParameter %row_pointer
%position = OpFunctionParameter %uint
%element_entry = OpLabel
%found = OpAccessChain %pointer %array %position
OpReturnValue %found
OpFunctionEnd"""


class PointerGraph:
    def __init__(self, graph, random, storage):
        self.graph, self.storage = graph, storage
        self.parents = graph.immediate_dominators()
        self.moves = [random.choice(_MOVES) for _ in graph.successors]

    def text(self):
        storage, graph = self.storage, self.graph
        roots = "\n".join(f"%root{n} = OpVariable %row_pointer {storage}" for n in range(2))
        lines = ["%start = OpAccessChain %pointer %root0 %n0"]
        for root in range(2):
            lines.append(f"OpStore %root{root} %zeros")
        lines.append("OpBranch %b0")
        sources = graph.predecessors()
        for block in graph.layout():
            lines += self._block(block, sources[block])
        text = cases.shader(
            "\n".join(lines),
            declarations=f"""%row = OpTypeArray %uint %n{_WORDS}
            %zeros = OpConstantNull %row
            %pointer = OpTypePointer {storage} %uint
            %row_pointer = OpTypePointer {storage} %row
            %touch_type = OpTypeFunction %uint %pointer
            %element_type = OpTypeFunction %pointer %row_pointer %uint
            {roots * (storage != "Function")}""",
            functions=_FUNCTIONS,
        )
        variables = roots * (storage == "Function")
        return text.replace("%entry = OpLabel", f"%entry = OpLabel\n{variables}")

    def _block(self, block, sources):
        entries = [f"%q{source} %b{source}" for source in sources] + ["%start %entry"] * (not block)
        phi = f"OpPhi %pointer {' '.join(entries)}" if entries else "OpUndef %pointer"
        move = {
            "keep": f"OpCopyObject %pointer %p{block}",
            "index": f"OpAccessChain %pointer %root0 %i{block}",
            "other-root": f"OpAccessChain %pointer %root1 %i{block}",
            "returned": f"OpFunctionCall %pointer %element %root1 %i{block}",
            "dominator": f"OpCopyObject %pointer %p{self.parents.get(block, block)}",
        }[self.moves[block]]
        count = max(1, len(self.graph.successors[block]))
        return [
            f"%b{block} = OpLabel",
            f"%p{block} = {phi}",
            f"%v{block} = OpFunctionCall %uint %touch %p{block}",
            f"%w{block} = OpLoad %uint %p{block}",
            f"OpStore %out %w{block}",
            f"%i{block} = OpBitwiseAnd %uint %v{block} %n{_WORDS - 1}",
            f"%q{block} = {move}",
            f"%s{block} = OpUMod %uint %v{block} %n{count}",
            f"%c{block} = OpIEqual %bool %s{block} %n0",
            *self.graph.ending(block, f"%s{block}", f"%c{block}"),
        ]

    def expected(self, checksum):
        """Return words 0 and 1 after a run, or `None` if it is too long."""
        memory, taken, block, pointer = {}, {}, 0, (0, 0)
        for _ in range(_LONGEST_RUN):
            taken[block] = pointer
            checksum = (checksum * 7 + memory.get(pointer, 0)) & _MASK
            last = memory[pointer] = (checksum + 3) & _MASK
            value, targets = checksum >> 2, self.graph.successors[block]
            if not targets:
                return [checksum, last]
            pointer = {
                "keep": pointer,
                "index": (0, value % _WORDS),
                "dominator": taken[self.parents[block]],
            }.get(self.moves[block], (1, value % _WORDS))
            block = targets[value % len(targets)]
        return None
