"""How the time of `split-multi-entry-loops` grows, and what its copies add to random graphs."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from statistics import median

import spvkit
from support import random_functions, shapes, shared_loops
from support.graph_programs import GraphProgram
from support.graphs import Graph
from timing import growth_cells, on_a_copy, print_table, rewritten

_SIZES = (3_000, 30_000)
_BLOCKS_IN_A_FUNCTION = 10
_RANDOM_GRAPHS = 200


def report() -> None:
    heading = (
        "Graph",
        f"`split-multi-entry-loops`, {_SIZES[1]:,} blocks",
        "Growth",
        "Size of the result",
    )
    print_table(heading, _rows())
    sizes = ("Median", "Largest", "`structurize` alone: median", "Largest")
    print_table(("Blocks", "Graphs", *sizes, "Graphs with a copy"), _size_rows())


def _size_rows() -> Iterator[Sequence[str]]:
    for blocks, write in (
        ("20 instructions", GraphProgram.assembly),
        ("1 instruction", lambda program: shapes.skeleton(program.graph)),
    ):
        every = []
        for family in random_functions.FAMILIES:
            programs = random_functions.programs(family, _RANDOM_GRAPHS)
            ratios = [_ratios(spvkit.assemble(write(program))) for program in programs]
            every += ratios
            yield blocks, family, *_summary(ratios)
        yield blocks, "**all**", *_summary(every)


def _ratios(module: spvkit.Module) -> list[float]:
    """Return the output's size over the input's, for the Vulkan target and for `structurize`."""
    outputs = on_a_copy(spvkit.legalize, module), rewritten(["structurize"], module)
    return [len(bytes(output)) / len(bytes(module)) for output in outputs]


def _summary(ratios: list[list[float]]) -> list[str]:
    columns = zip(*ratios, strict=True)
    cells = [f"{measure(column):.2f}" for column in columns for measure in (median, max)]
    return [*cells, f"{sum(target != plain for target, plain in ratios) / len(ratios):.0%}"]


def _rows() -> Iterator[Sequence[str]]:
    for name, make in (
        ("shared loops in one function", partial(_one_function, shared_loops.sequence)),
        ("the same with no merges", partial(_one_function, shared_loops.sequence_without_merges)),
        ("a shared loop in each function", _many_functions),
        ("two-entry loops", partial(_one_function, shapes.two_entry_loops)),
        ("loops that lead to one another", partial(_one_function, shared_loops.chain)),
    ):
        inputs = [spvkit.assemble(make(size)) for size in _SIZES]
        ratio = len(bytes(_split(inputs[-1]))) / len(bytes(inputs[-1]))
        yield name, *growth_cells(_split, inputs), f"{ratio:.2f}"


def _one_function(shape: Callable[[int], Graph], size: int) -> str:
    return shapes.skeleton(shape(size))


def _many_functions(size: int) -> str:
    text = _one_function(shared_loops.sequence, _BLOCKS_IN_A_FUNCTION)
    function = text[text.index("%main = OpFunction") :]
    for name in ("%main", "%b", "%p", "%v"):
        function = function.replace(name, f"{name}#_")
    function = function.replace("%v#_oid", "%void")
    numbers = range(1, size // _BLOCKS_IN_A_FUNCTION)
    return text + "".join(function.replace("#", str(number)) for number in numbers)


def _split(module: spvkit.Module) -> spvkit.Module:
    result = module.copy()
    [report] = spvkit.run(result, "split-multi-entry-loops")
    if not report.notes:
        raise AssertionError("the graph has no shared loop")
    return result
