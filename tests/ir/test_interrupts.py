"""Ctrl-C during native work. A timer stands in for the key, with Python's own handler."""

import signal
from contextlib import contextmanager
from functools import cache
from threading import Event, Thread

import pytest

import spvkit
from spvkit.webgpu import naga
from support import binaries, cases, extremes


@contextmanager
def ticking(handler):
    """Call a handler after each 5 ms of the process's CPU time."""
    previous = signal.signal(signal.SIGPROF, handler)
    signal.setitimer(signal.ITIMER_PROF, 0.005, 0.005)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)


def ctrl_c_inside(module):
    """Return a handler that raises only while a native call on the module is still under way."""

    def handle(number, frame):
        try:
            assert module.bound
        except spvkit.UsageError:
            signal.default_int_handler(number, frame)

    return handle


@cache
def long_function():
    step = "OpBranchConditional %big %a{0} %b{0}\n%a{0} = OpLabel\nOpBranch %b{0}\n%b{0} = OpLabel"
    return extremes.shader(extremes.levels(60_000, step))


def test_a_native_rewrite_stops_halfway_and_is_undone():
    module = spvkit.load(long_function())
    # With the verdict at hand, the time goes into the edits.
    assert spvkit.check(module)
    with pytest.raises(KeyboardInterrupt), ticking(ctrl_c_inside(module)):
        spvkit.run(module, "structurize")
    assert bytes(module) == long_function()
    assert spvkit.run(module, "structurize").changed
    assert spvkit.check(module) == []


def test_naga_is_not_waited_for():
    constants = extremes.levels(1500, "%c{0} = OpConstant %uint 9{0}")
    functions = "".join(cases.function(f"f{number}") for number in range(1500))
    binary = extremes.shader(declarations=constants, functions=functions)
    module = spvkit.load(binary)
    with pytest.raises(KeyboardInterrupt), ticking(ctrl_c_inside(module)):
        naga.validate(module)
    assert bytes(module) == binary


def test_a_wait_for_another_thread_stops():
    module, inside, done = cases.load("control-flow/shared-loop"), Event(), Event()

    def hold():
        with module.transaction():
            inside.set()
            while not done.is_set():
                binaries.unpack(bytes(module))

    def once(number, frame):
        if frame.f_code.co_name == "to_bytes":
            signal.default_int_handler(number, frame)

    Thread(target=hold, daemon=True).start()
    inside.wait()
    try:
        with pytest.raises(KeyboardInterrupt), ticking(once):
            module.to_bytes()
    finally:
        done.set()
    assert spvkit.legalize(module).changed
