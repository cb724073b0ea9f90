"""How the time of `structurize` grows with ten times the blocks, for each family of graphs."""

from collections.abc import Iterator, Sequence
from functools import partial

import spvkit
from support import shapes
from timing import growth_cells, print_table, rewritten, title_of

_SIZES = (10_000, 100_000)


def report() -> None:
    heading = (
        "Graph",
        "`structurize`, 100,000 blocks",
        "Growth",
        "`check` of the result",
        "Growth",
        "Growth of the result's size",
    )
    print_table(heading, _rows())


def _rows() -> Iterator[Sequence[str]]:
    structurized = partial(rewritten, ["structurize"])
    for shape in shapes.ALL:
        inputs = [spvkit.assemble(shapes.skeleton(shape(size))) for size in _SIZES]
        outputs = [structurized(module) for module in inputs]
        # What `check` is given need not be ten times as large: larger graphs flatten more.
        few, many = (len(bytes(module)) for module in outputs)
        yield (
            title_of(shape),
            *growth_cells(structurized, inputs),
            *growth_cells(_check, outputs),
            f"{many / few:.1f}",
        )


def _check(module: spvkit.Module) -> None:
    # A copy has no cached verdict.
    if problems := spvkit.check(module.copy()):
        raise spvkit.CheckError(*problems)
