"""Finds the modules on which SPIRV-Tools neither fails nor crashes, in child processes."""

import multiprocessing
import os
import resource
import signal
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection

_SECONDS_FOR_ONE = 20


def survivors(binaries: Sequence[bytes], work: Callable[[bytes], object]) -> list[bytes]:
    context = multiprocessing.get_context("fork")
    outcomes: list[bool] = []
    while len(outcomes) < len(binaries):
        receiver, sender = context.Pipe(duplex=False)
        child = context.Process(target=_try_each, args=(binaries[len(outcomes) :], work, sender))
        child.start()
        sender.close()
        try:
            while len(outcomes) < len(binaries):
                outcomes.append(receiver.recv())
        except EOFError:
            outcomes.append(False)
        child.join()
    return [binary for binary, survived in zip(binaries, outcomes, strict=True) if survived]


def _try_each(binaries: Sequence[bytes], work: Callable[[bytes], object], to: Connection) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    for binary in binaries:
        signal.alarm(_SECONDS_FOR_ONE)
        try:
            work(binary)
        except ValueError:
            to.send(False)
        else:
            to.send(True)
