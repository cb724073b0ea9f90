"""How the builder's time grows with ten times the statements."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from spvkit.build import FunctionBuilder, Kernel, Reference, u32
from timing import growth_cells, print_table, title_of

_SIZES = (1_000, 10_000)

_Shape = Callable[[FunctionBuilder, Reference, int], None]


def straight_line(f: FunctionBuilder, total: Reference, count: int) -> None:
    for n in range(count):
        total.set(total.get() * 3 + n)


def selections(f: FunctionBuilder, total: Reference, count: int) -> None:
    for n in range(count // 2):
        with f.if_(total.get() > n):
            total.set(total.get() - n)


def one_chain_of_arms(f: FunctionBuilder, total: Reference, count: int) -> None:
    for n in range(count // 2):
        with (f.elif_ if n else f.if_)(total.get() == n):
            total.set(n + 1)


def one_switch(f: FunctionBuilder, total: Reference, count: int) -> None:
    with f.switch(total.get()) as switch:
        for n in range(count // 2):
            with switch.case(n):
                total.set(total.get() + n)


def loops(f: FunctionBuilder, total: Reference, count: int) -> None:
    for _ in range(count // 4):
        with f.range(total.get()) as n:
            with f.if_(n > 5):
                f.break_()
            total.set(total.get() + n)


def exits_from_one_loop(f: FunctionBuilder, total: Reference, count: int) -> None:
    with f.loop():
        for n in range(count // 3):
            total.set(total.get() + n)
            with f.if_(total.get() > 9):
                (f.break_, f.continue_, f.return_)[n % 3]()


def many_variables(f: FunctionBuilder, total: Reference, count: int) -> None:
    variables = [f.var(u32, n) for n in range(count // 4)]
    with f.range(total.get()) as n:
        for variable in variables:
            with f.if_(variable.get() > n):
                variable.set(n)
    for variable in variables:
        total.set(total.get() + variable.get())


_SHAPES = (
    straight_line,
    selections,
    one_chain_of_arms,
    one_switch,
    loops,
    exits_from_one_loop,
    many_variables,
)


def report() -> None:
    print_table(("Program", f"Building {_SIZES[1]:,} statements", "Growth"), _rows())


def _rows() -> Iterator[Sequence[str]]:
    for shape in _SHAPES:
        yield title_of(shape), *growth_cells(partial(_build, shape), _SIZES)


def _build(shape: _Shape, count: int) -> None:
    kernel = Kernel()
    data = kernel.storage_buffer(u32, binding=0)
    with kernel.main() as f:
        total = f.var(u32, data[0])
        shape(f, total, count)
        data[0] = total.get()
    kernel.build()
