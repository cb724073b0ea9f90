"""How the time of `split-multi-entry-loops` grows with ten times the blocks."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import spvkit
from support import shapes, shared_loops
from support.graphs import Graph
from timing import growth_cells, print_table

_SIZES = (3_000, 30_000)
_BLOCKS_IN_A_FUNCTION = 10


def report() -> None:
    heading = (
        "Graph",
        f"`split-multi-entry-loops`, {_SIZES[1]:,} blocks",
        "Growth",
        "Size of the result",
    )
    print_table(heading, _rows())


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
    if not spvkit.run(result, "split-multi-entry-loops").changed:
        raise AssertionError("the graph has no loop to split")
    return result
