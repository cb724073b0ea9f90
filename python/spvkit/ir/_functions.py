"""Functions and their blocks."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from spvkit import _native, ir
from spvkit._native import slot_in
from spvkit.errors import _usage_error
from spvkit.ir import _splitting
from spvkit.ir._copies import Copies
from spvkit.ir._instructions import Instruction
from spvkit.ir._operands import Argument
from spvkit.ir._regions import clone_region
from spvkit.ir._results import Definition

if TYPE_CHECKING:
    from spvkit.ir import Construct, DominatorTree, Liveness, Loop, Type


class Block(Definition):
    """A basic block. Its id is its label's."""

    __slots__ = ()

    @property
    def function(self) -> Function:
        return Function(self._module, self._holders[1] or 0)

    @property
    def instructions(self) -> tuple[Instruction, ...]:
        """Those after the label."""
        return Instruction._all(self._module, _native.instructions(self._handle, self._slot, ()))

    @property
    def terminator(self) -> Instruction:
        """Until it has one, its last instruction or its label."""
        return Instruction(self._module, _native.block_end(self._handle, self._slot)[0])

    def prepend(self, opcode: str, *operands: Argument, type: Type | None = None) -> Instruction:
        """Make an instruction at its start, though after its phis and variables."""
        return self.instruction.insert_after(opcode, *operands, type=type)

    def append(self, opcode: str, *operands: Argument, type: Type | None = None) -> Instruction:
        """Make an instruction at its end, though before its merge and terminator."""
        slot, is_terminated = _native.block_end(self._handle, self._slot)
        last = Instruction(self._module, slot)
        insert = last.insert_before if is_terminated else last.insert_after
        return insert(opcode, *operands, type=type)

    @property
    def successors(self) -> tuple[Block, ...]:
        """Each once, in operand order."""
        return Block._all(self._module, self._edges["successors"])

    @property
    def predecessors(self) -> tuple[Block, ...]:
        """Each once, in file order."""
        return Block._all(self._module, self._edges["predecessors"])

    @property
    def merge_block(self) -> Block | None:
        """The one that it declares, if it is a header."""
        return Block._maybe(self._module, self._edges["merge"])

    @property
    def continue_target(self) -> Block | None:
        """The one that it declares, if it is a loop header."""
        return Block._maybe(self._module, self._edges["continue_target"])

    @property
    def is_reachable(self) -> bool:
        return self._edges["is_reachable"]

    def split(self, before: Instruction) -> Block:
        """Move an instruction and all after it to a new block, and return that block."""
        return _splitting.split_block(self, before)

    def split_edge(self, target: Block) -> Block:
        """Put a new block on the edge to a successor and return it, or refuse and say why."""
        return _splitting.split_edge(self, target)

    def can_split_edge(self, target: Block) -> bool:
        """Say whether a block on the edge to a successor can be legal."""
        return _splitting.can_split_edge(self, target)

    @property
    def _edges(self) -> _native.BlockFacts:
        return _native.block(self._handle, self._slot)

    def _summary(self) -> str:
        targets = ", ".join(block._label for block in self.successors[:8])
        return f"{self._label} -> {targets or self.terminator.opcode}"


class Function(Definition):
    __slots__ = ()

    @property
    def return_type(self) -> Type:
        return ir.Type._defining(self._module, self._words[1])

    @return_type.setter
    def return_type(self, type: Type) -> None:
        self.instruction.type = type

    @property
    def parameters(self) -> tuple[Instruction, ...]:
        return Instruction._all(self._module, _native.parameters(self._handle, self._slot))

    @property
    def entry_block(self) -> Block | None:
        """An imported function has none."""
        return Block._maybe(self._module, _native.entry_block(self._handle, self._slot))

    @property
    def blocks(self) -> tuple[Block, ...]:
        """In file order, so the entry block is first. An imported function has none."""
        return Block._all(self._module, _native.blocks(self._handle, self._slot))

    @property
    def instructions(self) -> tuple[Instruction, ...]:
        """From `OpFunction` to `OpFunctionEnd`."""
        return self.find()

    def find(self, *opcodes: str) -> tuple[Instruction, ...]:
        """Return the instructions with any of these opcodes, in order."""
        slots = _native.instructions(self._handle, self._slot, opcodes)
        return Instruction._all(self._module, slots)

    @property
    def callees(self) -> tuple[Function, ...]:
        return Function._all(self._module, _native.calls(self._handle, self._slot)[0])

    @property
    def callers(self) -> tuple[Function, ...]:
        return Function._all(self._module, _native.calls(self._handle, self._slot)[1])

    @property
    def dominator_tree(self) -> DominatorTree:
        return ir.DominatorTree(self, post=False)

    @property
    def post_dominator_tree(self) -> DominatorTree:
        return ir.DominatorTree(self, post=True)

    @property
    def loops(self) -> tuple[Loop, ...]:
        """The cycles that its branches make, whatever its merges say. Outer ones come first."""
        return ir.Loop._of(self)

    @property
    def constructs(self) -> tuple[Construct, ...]:
        """Those that its merge instructions declare. Outer ones come first."""
        return ir.Construct._of(self)

    def add_parameter(self, type: Type, *, before: Instruction | None = None) -> Instruction:
        """Add a parameter, by default the last. Its own type follows; its calls do not."""
        module = self._module
        place = None if before is None else slot_in(module, before)
        slot = _native.add_parameter(
            self._handle, self._slot, slot_in(module, type, ir.Type), place
        )
        return Instruction(module, slot)

    def add_block(self, *, after: Block | None = None) -> Block:
        """Add an empty block, by default the last."""
        slot = self._slot if after is None else slot_in(self._module, after, Block)
        if after is not None and after.function != self:
            raise _usage_error(f"{after!r} is not a block of {self!r}")
        return Block(self._module, _native.add_block(self._handle, slot))

    def add_variable(self, type: Type, initializer: Instruction | None = None) -> Instruction:
        """Add a local variable that holds a `type`."""
        if (entry := self.entry_block) is None:
            raise _usage_error(f"{self!r} has no body")
        pointer = self._module.pointer_type("Function", type)
        rest = () if initializer is None else (initializer,)
        return entry.prepend("OpVariable", "Function", *rest, type=pointer)

    @property
    def liveness(self) -> Liveness:
        return ir.Liveness(self)

    def promote_variables(self, only: Iterable[Instruction] | None = None) -> int:
        """Turn local scalars, vectors and matrices into SSA values, and return how many.

        A variable stays if anything but a plain load or store of the whole of it uses it.
        With `only`, those are promoted instead, even if no phi may have their type.
        """
        slots = None if only is None else [slot_in(self._module, one, Instruction) for one in only]
        return _native.promote_variables(self._handle, self._slot, slots)

    def clone(self) -> Copies:
        """Copy it with fresh ids and the same names and decorations, but not as an export."""
        return Copies(self._module, _native.clone_function(self._handle, self._slot))

    def clone_region(
        self, blocks: Iterable[Block], entries: Iterable[tuple[Block, Block]]
    ) -> Copies:
        """Copy some of its blocks, and send each `(source, target)` edge to its target's copy."""
        return clone_region(self, blocks, entries)

    def _repr_svg_(self) -> str | None:
        """A notebook shows its graph, if Graphviz is installed."""
        from spvkit._inspect.graph import for_notebook

        return for_notebook(self)

    def _summary(self) -> str:
        count = len(_native.blocks(self._handle, self._slot))
        return f"{self._label}, {count} block{'s' * (count != 1)}"
