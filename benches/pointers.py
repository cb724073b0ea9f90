"""How `direct-variable-access` grows with the depth of calls, and its cost with nothing to do."""

from functools import partial

import spvkit
from spvkit.passes import DirectVariableAccess
from support import call_chains
from timing import best_times, print_table, rewritten

_DEPTHS = (24, 240, 2400)
_ROUNDS = 5
_IDLE_RUNS = 1000
_rewritten = partial(rewritten, ["direct-variable-access"])


def report() -> None:
    modules = [spvkit.assemble(call_chains.doubling(depth)) for depth in _DEPTHS]
    times = best_times([partial(_rewritten, module) for module in modules], _ROUNDS)
    rows = [
        (
            f"{depth:,}",
            f"{len(bytes(_rewritten(module))) / len(bytes(module)):.2f}",
            f"{time * 1000:,.1f} ms",
            f"{time / before:.1f}" if before else "",
        )
        for depth, module, time, before in zip(_DEPTHS, modules, times, [0, *times], strict=False)
    ]
    print_table(("Functions, each calling the next twice", "Size", "Time", "Growth"), rows)
    [idle] = best_times([partial(_run_idly, _rewritten(modules[0]))], _ROUNDS)
    print(f"\nOn a correct module it adds {idle / _IDLE_RUNS * 1e6:.1f} µs to a Vulkan target.")


def _run_idly(module: spvkit.Module) -> None:
    # As in a target, whose passes share one verdict of `check`.
    one = DirectVariableAccess(only_illegal=True)
    for _ in range(_IDLE_RUNS):
        one.apply(module)
