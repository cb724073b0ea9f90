"""Random nested programs, which can be written with the builder and as plain Python.

A statement is a tuple that starts with its kind. An expression is Python source over the
variables `a`, `b` and `c` and the innermost counter `n`, which both sides evaluate.
"""

from hypothesis import strategies as st

from spvkit.build import Kernel, i32, i64, u32

MASK = 2**32 - 1
FUEL = 40
VARIABLES = "abc"
SELECTORS = {
    "u32": (lambda x: x % 5, lambda x: x % 5, range(5)),
    "i32": (lambda x: i32(x % 5) - 2, lambda x: x % 5 - 2, range(-2, 3)),
    "i64": (
        lambda x: i64(x % 5) - 2 << 33,
        lambda x: x % 5 - 2 << 33,
        range(-(2**34), 2**34 + 1, 2**33),
    ),
}


@st.composite
def programs(draw):
    """Hypothesis supplies the choices, so a failing program shrinks."""

    def number(low, high):
        return draw(st.integers(low, high))

    def choice(items):
        return items[number(0, len(items) - 1)]

    def expression():
        return f"{choice('abcn')} {choice('+-^')} {choice('abcn')} * {number(1, 9)} + 1"

    def condition():
        return f"{choice('abcn')} % {number(2, 4)} {choice(('==', '!='))} {number(0, 1)}"

    def body(depth, in_loop):
        statements = [statement(depth, in_loop) for _ in range(number(0 if depth else 1, 2))]
        ending = choice((None, None, "return", *("break", "continue") * 2 * in_loop, None))
        if not (ending and depth):
            return statements
        dead = [statement(depth, in_loop)] if number(0, 3) == 3 else []
        return [*statements, (ending,), *dead]

    def statement(depth, in_loop):
        nonlocal budget
        budget -= 1
        kinds = ("set", "if", "range", "switch", "if", "while", "switch", "loop")
        kind = choice(kinds) if depth < 5 and budget > 0 else "set"
        match kind:
            case "set":
                return kind, choice(VARIABLES), expression()
            case "if":
                arms = [(condition(), body(depth + 1, in_loop)) for _ in range(number(1, 3))]
                return kind, arms, body(depth + 1, in_loop) if number(0, 1) else None
            case "switch":
                selector = choice(list(SELECTORS))
                values, cases = list(SELECTORS[selector][2]), []
                for _ in range(number(0, 2)):
                    labels = [values.pop(number(0, len(values) - 1)) for _ in range(number(1, 2))]
                    cases.append((labels, body(depth + 1, in_loop)))
                if number(0, 1):
                    cases.insert(number(0, len(cases)), (None, body(depth + 1, in_loop)))
                return kind, selector, choice("abcn"), cases
            case "range":
                bounds = f"{choice('abcn')} % 5", f"{choice('abcn')} % 4"
                return kind, *bounds, choice((1, -1, 2, -3)), number(0, 1), body(depth + 1, True)
            case "while":
                return kind, condition(), condition(), body(depth + 1, True)
        return kind, body(depth + 1, True)

    budget = 14
    return [statement(0, False) for _ in range(3)]


def build(program, *, in_helper=False, **options):
    """Return a module that replaces each word at binding 0 with the program's result for it."""
    kernel = Kernel(8, **options)
    data = kernel.storage_buffer(u32, binding=0)
    if in_helper:
        with kernel.function(u32, returns=u32) as helper:
            _Writer(helper, helper.parameters[0], helper.return_).run(program)
    with kernel.main() as f:
        i = f.global_id.x

        def finish(result):
            data[i] = result
            f.return_()

        if in_helper:
            data[i] = f.call(helper, data[i])
        else:
            _Writer(f, data[i], finish).run(program)
    return kernel.build()


class _Writer:
    def __init__(self, f, seed, finish):
        self.f, self.finish, self.n = f, finish, seed
        self.a, self.b, self.c = f.var(u32, seed), f.var(u32, seed >> 2), f.var(u32, 1)
        self.trace, self.fuel = f.var(u32), f.var(u32, FUEL)

    def run(self, program):
        self.body([*program, ("return",)])

    def __getitem__(self, name):
        return self.n if name == "n" else getattr(self, name).get()

    def value(self, source):
        return eval(source, {}, self)

    def body(self, statements):
        for place, (kind, *rest) in enumerate(statements):
            self.trace.set(self.trace.get() * 31 + (len(kind) + place))
            getattr(self, f"on_{kind}")(*rest)

    def on_set(self, name, source):
        getattr(self, name).set(self.value(source))

    def on_break(self):
        self.f.break_()

    def on_continue(self):
        self.f.continue_()

    def on_return(self):
        self.finish(self["trace"] ^ self.value("a + b * 3 + c * 5"))

    def on_if(self, arms, otherwise):
        for index, (test, statements) in enumerate(arms):
            with (self.f.elif_ if index else self.f.if_)(self.value(test)):
                self.body(statements)
        if otherwise is not None:
            with self.f.else_():
                self.body(otherwise)

    def on_switch(self, selector, name, cases):
        with self.f.switch(SELECTORS[selector][0](self[name])) as switch:
            for labels, statements in cases:
                with switch.case(*labels) if labels else switch.default():
                    self.body(statements)

    def on_range(self, start, stop, step, inclusive, statements):
        outer = self.n
        with self.f.range(self.value(start), self.value(stop), step, inclusive=inclusive) as self.n:
            self.body(statements)
        self.n = outer

    def on_while(self, first, second, statements):
        def holds():
            result = self.f.var(self.value(first).type, False)
            with self.f.if_(self["fuel"] > 0):
                self.fuel.set(self["fuel"] - 1)
                result.set(self.value(first) | self.value(second))
            return result.get()

        with self.f.while_(holds):
            self.body(statements)

    def on_loop(self, statements):
        with self.f.loop():
            # A body that never comes round needs no way out, so its merge may be unreachable.
            if not _always_returns(statements):
                with self.f.if_(self["fuel"] == 0):
                    self.f.break_()
                self.fuel.set(self["fuel"] - 1)
            self.body(statements)


def _always_returns(statements):
    return statements[-1:] == [("return",)] and "continue" not in repr(statements)


def as_python(program):
    """Return the program as a Python function, compiled from source with Python's own jumps."""
    start = ["n = a = seed", "b, c = seed >> 2, 1", f"trace, fuel = 0, {FUEL}"]
    lines = ["def run(seed):", *_indented([*start, *_lines([*program, ("return",)], "n")])]
    names = {"SELECTORS": SELECTORS}
    exec("\n".join(lines), names)
    return names["run"]


def _indented(lines):
    return [f"    {line}" for line in [*lines, "pass"]]


def _lines(statements, counter):
    def value(source):
        return source.replace("n", counter)

    def block(head, body, name=counter, first=()):
        return [f"{head}:", *_indented([*first, *_lines(body, name)])]

    for place, statement in enumerate(statements):
        yield f"trace = (trace * 31 + {len(statement[0]) + place}) & {MASK}"
        match statement:
            case "set", name, source:
                yield f"{name} = ({value(source)}) & {MASK}"
            case ("return",):
                yield f"return (trace ^ (a + b * 3 + c * 5)) & {MASK}"
            case (jump,):
                yield jump
            case "if", arms, otherwise:
                for index, (test, body) in enumerate(arms):
                    yield from block(f"{'elif' if index else 'if'} {value(test)}", body)
                yield from block("else", otherwise or [])
            case "switch", selector, name, cases:
                yield f"match SELECTORS[{selector!r}][1]({value(name)}):"
                chosen = [(" | ".join(map(str, labels)), body) for labels, body in cases if labels]
                default = next((body for labels, body in cases if not labels), [])
                for pattern, body in [*chosen, ("_", default)]:
                    yield from _indented(block(f"case {pattern}", body))[:-1]
            case "range", start, stop, step, inclusive, body:
                end = f"{value(stop)} + {inclusive * (1 if step > 0 else -1)}"
                head = f"for {counter}_ in range({value(start)}, {end}, {step})"
                yield from block(head, body, f"{counter}_")
            case "while", first, second, body:
                test = f"({value(first)} or {value(second)})"
                yield from block(f"while fuel > 0 and (fuel := fuel - 1) >= 0 and {test}", body)
            case "loop", body:
                guard = () if _always_returns(body) else ("if fuel == 0: break", "fuel -= 1")
                yield from block("while True", body, first=guard)
