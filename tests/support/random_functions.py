"""Random graphs with no merges, on which the size of a repair is measured."""

from functools import partial
from random import Random

from support import graphs
from support.graph_programs import GraphProgram
from support.graphs import Graph

SIZES = (30, 60)


def with_jumps(random, size, *, branching, backward, reach):
    """A row of blocks. A share of them may jump instead, and a share of those jump back."""
    rows = [[block + 1] for block in range(size - 1)]
    for block, targets in enumerate(rows):
        if random.random() >= branching:
            continue
        if random.random() < backward:
            targets.append(random.randint(max(1, block - reach), max(1, block)))
        else:
            targets.append(random.randint(block + 1, min(size - 1, block + reach)))
    return Graph([*rows, []])


FAMILIES = {
    "reducible, with switches": partial(graphs.arbitrary, shape="reducible"),
    "irreducible, with switches": partial(graphs.arbitrary, shape="irreducible"),
    "few short jumps": partial(with_jumps, branching=0.3, backward=0.3, reach=6),
    "many short jumps": partial(with_jumps, branching=0.9, backward=0.3, reach=6),
    "few long jumps": partial(with_jumps, branching=0.25, backward=0.4, reach=60),
    "many long jumps": partial(with_jumps, branching=0.9, backward=0.5, reach=60),
    "mostly forward jumps": partial(with_jumps, branching=0.7, backward=0.1, reach=8),
}


def programs(family, count):
    """Programs of each size in turn."""
    for index in range(count):
        random = Random(f"{family} {index}")
        yield GraphProgram(FAMILIES[family](random, SIZES[index % len(SIZES)]), random)
