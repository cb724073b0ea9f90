"""How the time of splitting and of placing interlocks grows with ten times the blocks."""

from collections.abc import Iterator, Sequence
from functools import partial

import spvkit
from support import fragments, shapes
from support.graphs import Graph
from support.interlock_paths import BEGIN, END
from timing import growth_cells, print_table, rewritten, title_of

_SIZES = (3_000, 30_000)
_PASSES = ("split-critical-edges", "split-blocks:opcodes=OpIAdd", "place-interlocks")


def report() -> None:
    columns = ((f"`{name.partition(':')[0]}`", "Growth") for name in _PASSES)
    heading = (f"Graph, {_SIZES[1]:,} blocks", *(cell for pair in columns for cell in pair))
    print_table(heading, _rows())


def _rows() -> Iterator[Sequence[str]]:
    for shape in shapes.ALL:
        inputs = [_interlocked(shape(size)) for size in _SIZES]
        yield _row(title_of(shape), inputs)
    yield _row("callees that discard", [_discarding_callees(size) for size in _SIZES])


def _row(title: str, inputs: Sequence[spvkit.Module]) -> list[str]:
    # A repeated pattern can be too long to fill either size exactly.
    few, many = (len(module.find("OpLabel")) for module in inputs)
    cells = [title]
    for name in _PASSES:
        cells += growth_cells(partial(rewritten, [name]), inputs, scale=10 * few / many)
    return cells


def _interlocked(graph: Graph) -> spvkit.Module:
    """A structured fragment shader with a section in every tenth block."""
    module = spvkit.assemble(fragments.posing(shapes.skeleton(graph)))
    spvkit.run(module, "structurize")
    for addition in module.find("OpIAdd")[3::10]:
        addition.insert_before(BEGIN)
        addition.insert_after(END)
    return spvkit.load(bytes(module))


def _discarding_callees(size: int) -> spvkit.Module:
    """Functions of ten blocks, each called before a section and inside it, so each is copied."""
    names = [f"f{index}" for index in range(size // 10)]
    calls = [
        "\n".join(f"%{side}{f} = OpFunctionCall %void %{f} %s" for f in names) for side in "ab"
    ]
    main = "\n".join(["%start = OpLabel", calls[0], BEGIN, calls[1], END, "OpReturn"])
    callees = (fragments.function(name, _CALLEE.replace("@", f"%{name}_")) for name in names)
    return spvkit.assemble(fragments.shader(fragments.function("main", main) + "".join(callees)))


_CALLEE = """\
@start = OpLabel
@sum = OpIAdd %uint %s %s
OpSelectionMerge @done None
OpSwitch @sum @done 0 @leave {cases}
@leave = OpLabel
OpKill
{arms}
@done = OpLabel
OpReturn""".format(
    cases=" ".join(f"{case} @case{case}" for case in range(1, 8)),
    arms="\n".join(f"@case{case} = OpLabel\nOpBranch @done" for case in range(1, 8)),
)
