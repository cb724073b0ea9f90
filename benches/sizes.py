"""How much larger a module is after losing its merge instructions and being structurized."""

from statistics import median, quantiles

import inputs
import spvkit
from support.binaries import without_merges
from timing import print_table


def report() -> None:
    binaries = inputs.small_for_vulkan()
    ratios = [_ratio(binary) for binary in binaries if without_merges(binary) != binary]
    if not ratios:
        print("There is no corpus: set SPVKIT_CORPUS to measure sizes.")
        return
    figures = (median(ratios), quantiles(ratios, n=20)[-1], max(ratios))
    row = (str(len(ratios)), *(f"{figure:.2f}" for figure in figures))
    print_table(("Modules with merges", "Median", "95th percentile", "Largest"), [row])


def _ratio(binary: bytes) -> float:
    module = spvkit.load(without_merges(binary))
    spvkit.legalize(module)
    return len(module.to_bytes()) / len(binary)
