"""Threads that share modules."""

import sys
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from threading import Barrier, Thread

import pytest

import spvkit
from spvkit.passes import Pass
from spvkit.webgpu import legalize_pipeline
from support import cases, oracles
from support.corpus import ROOT

PATIENCE = 60


@pytest.fixture(autouse=True)
def frequent_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def started(job):
    """Run a job on a daemon thread, so that a deadlock fails the test and lets the process end."""
    future = Future()

    def work():
        try:
            future.set_result(job())
        except Exception as error:
            future.set_exception(error)

    Thread(target=work, daemon=True).start()
    return future


def together(*jobs):
    return [future.result(PATIENCE) for future in [started(job) for job in jobs]]


@dataclass(frozen=True)
class Calling(Pass):
    action: object

    def apply(self, module):
        self.action(module)


def fail(module):
    module.constant(module.int_type(32, signed=False), 666)
    raise spvkit.RefusalError("no")


def numbers(module):
    return {found.operands[0] for found in module.find("OpConstant")}


def test_a_rollback_keeps_the_edits_of_other_threads_and_is_never_seen_halfway():
    module = cases.load("control-flow/two-entry-loop")
    word, wanted = module.int_type(32, signed=False), range(1000, 1200)

    def run():
        for _ in wanted:
            with suppress(spvkit.RefusalError):
                spvkit.run(module, "structurize", "compact-ids", Calling(fail))

    def edit():
        for value in wanted:
            module.constant(word, value)

    def read():
        for _ in wanted:
            assert 666 not in numbers(spvkit.load(bytes(module)))
            assert spvkit.check(module)

    together(run, run, edit, read)
    assert numbers(module) >= set(wanted)
    spvkit.legalize(module)
    oracles.assert_valid(module)


def test_an_edit_waits_for_another_threads_transaction():
    module = cases.load("control-flow/two-entry-loop")
    word = module.int_type(32, signed=False)
    with suppress(spvkit.RefusalError), module.transaction():
        edit = started(lambda: module.constant(word, 777))
        assert wait([edit], 0.2).not_done
        fail(module)
    assert edit.result(PATIENCE).is_live
    assert numbers(module) & {666, 777} == {777}


def test_a_pass_may_have_other_threads_read_views():
    def survey(module):
        with ThreadPoolExecutor(2) as pool:
            assert all(pool.map(lambda block: block.instructions, module.functions[0].blocks))

    together(lambda: spvkit.run(cases.load("control-flow/two-entry-loop"), Calling(survey)))


def test_pipelines_may_name_their_modules_in_opposite_orders():
    paths = sorted(ROOT.glob("examples/webgpu/*.spvasm"))
    stages = [spvkit.load(path) for path in paths]

    def repeat(modules):
        return lambda: [legalize_pipeline(modules) for _ in range(15)]

    together(repeat(stages), repeat(stages[::-1]))
    assert all(spvkit.to_wgsl(stage) for stage in stages)


def test_a_wait_that_could_never_end_is_an_error_in_one_thread():
    modules, barrier = [cases.load("control-flow/shared-loop") for _ in range(2)], Barrier(2)

    def cross(mine, theirs):
        with mine.transaction():
            barrier.wait()
            return bytes(theirs)

    futures = [started(lambda: cross(*modules)), started(lambda: cross(*modules[::-1]))]
    [error] = filter(None, [future.exception(PATIENCE) for future in futures])
    assert error.diagnostics[0].code == "deadlock"
