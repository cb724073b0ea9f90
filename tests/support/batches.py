"""Trees of inputs, and passes that misbehave on the modules that ask them to."""

import ctypes
import json
import os
import resource
import signal
import time
from dataclasses import dataclass
from pathlib import Path

import spvkit
from support import cases

BROKEN = cases.text("control-flow/two-entry-loop")
VALID = bytes(cases.load("control-flow/loop-header-is-a-merge"))
MISBEHAVE = "support.batches:Misbehave"

CRASH, HANG, EXHAUST, EXIT, CHATTER = range(0xFFFF0000, 0xFFFF0005)


def marked(number, binary=VALID):
    """Return a distinct module, by setting its generator word."""
    return binary[:8] + number.to_bytes(4, "little") + binary[12:]


def numbered(count, binary=VALID):
    return {f"{number:03}.spv": marked(number, binary) for number in range(count)}


def make_tree(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def read_tree(root):
    return {
        path.relative_to(root).as_posix(): path.read_bytes()
        for path in root.rglob("*")
        if path.is_file()
    }


def read_report(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def calls(log):
    """Return the process and the mark of each module that `Misbehave` has seen."""
    lines = Path(log).read_text().splitlines() if os.path.exists(log) else []
    return [tuple(map(int, line.split())) for line in lines]


@dataclass(frozen=True)
class Misbehave(spvkit.passes.Pass):
    log: str = os.devnull
    pause: float = 0.0

    def apply(self, module):
        mark = module.generator
        with open(self.log, "a") as file:
            print(os.getpid(), mark, file=file)
        time.sleep(self.pause)
        if mark == CRASH:
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            os.kill(os.getpid(), signal.SIGSEGV)
        elif mark == HANG:
            # In native code, with the GIL held.
            ctypes.PyDLL(None).sleep(200)
        elif mark == EXHAUST:
            bytearray(1 << 60)
        elif mark == EXIT:
            raise SystemExit
        elif mark == CHATTER:
            print("hello")


@dataclass(frozen=True)
class Shift(spvkit.passes.Pass):
    """Running it twice differs from running it once."""

    def apply(self, module):
        for variable in module.decorated("Binding"):
            variable.decorate("Binding", variable.decorations["Binding"][0] + 1)
