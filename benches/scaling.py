"""How time grows with ten times the blocks."""

from collections.abc import Iterator, Sequence
from functools import partial

import spvkit
from support import shapes
from timing import best_times, print_table

_SIZES = (10_000, 100_000)
_ROUNDS = 5


def report() -> None:
    heading = (
        "Graph",
        "`structurize`, 100,000 blocks",
        "Growth",
        "`check` of the result",
        "Growth",
    )
    print_table(heading, _rows())


def _rows() -> Iterator[Sequence[str]]:
    for shape in shapes.ALL:
        inputs = [spvkit.assemble(shapes.skeleton(shape(size))) for size in _SIZES]
        outputs = [_structurized(module) for module in inputs]
        yield (
            shape.__name__.replace("_", " "),
            *_cells([partial(_structurized, module) for module in inputs]),
            *_cells([partial(_check, module) for module in outputs]),
        )


def _cells(works: Sequence[partial[object]]) -> tuple[str, str]:
    small, large = best_times(works, _ROUNDS)
    return f"{large * 1000:,.0f} ms", f"{large / small:.1f}"


def _structurized(module: spvkit.Module) -> spvkit.Module:
    result = module.copy()
    spvkit.run(result, "structurize")
    return result


def _check(module: spvkit.Module) -> None:
    # A copy has no cached verdict.
    if problems := spvkit.check(module.copy()):
        raise spvkit.CheckError(*problems)
