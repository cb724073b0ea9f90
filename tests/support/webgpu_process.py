"""A WebGPU implementation in a child process, since wgpu can abort and either can hang."""

import atexit
import importlib.util
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import Pipe
from pathlib import Path

from support.oracles import missing

TIMEOUT_SECONDS = 60


@dataclass
class Started:
    """A child's first answer."""

    missing: str = ""
    features: frozenset[str] = frozenset()
    browser: int | None = None
    """The browser's process id."""


class Implementation:
    """Runs the jobs of `support.webgpu_child`. It starts on first use, and again after a crash."""

    def __init__(self, name):
        self.name = name
        self.process = None

    def ask(self, job, *arguments, timeout=TIMEOUT_SECONDS, **options):
        """Return a complaint, which may be empty, and a result."""
        self.start()
        start = self.log.seek(0, os.SEEK_END)
        try:
            self.connection.send((job, arguments, options))
            if self.connection.poll(timeout):
                return self.connection.recv()
            fate = "hung"
        except (EOFError, ConnectionError):
            fate = "aborted"
        except BaseException:
            # Its late answer would be taken for that of the next request.
            self.stop()
            raise
        self.log.seek(start)
        said = self.log.read().decode(errors="replace")
        self.stop()
        return f"{self.name} {fate}: {said}", None

    def start(self):
        if self.process:
            return
        if not importlib.util.find_spec("wgpu"):
            missing("wgpu")
        self.connection, theirs = Pipe()
        self.log = tempfile.TemporaryFile()  # noqa: SIM115
        # A browser that is killed leaves its files behind.
        self.scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.browser = None
        folders = [str(Path(__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
        settings = {"RUST_BACKTRACE": "0", "TMPDIR": self.scratch.name}
        self.process = subprocess.Popen(
            [sys.executable, "-m", "support.webgpu_child", self.name, str(theirs.fileno())],
            pass_fds=[theirs.fileno()],
            env={**os.environ, "PYTHONPATH": os.pathsep.join(folders), **settings},
            stdin=subprocess.DEVNULL,
            stdout=self.log,
            stderr=self.log,
        )
        theirs.close()
        atexit.register(self.stop)
        said, found = self.ask("start")
        if said or found.missing:
            self.stop()
            assert not said, said
            missing(found.missing)
        self.features, self.browser = found.features, found.browser

    def stop(self):
        if not self.process:
            return
        if self.browser:
            # A browser leads a process group of its own, and a hung shader would outlive us.
            with suppress(ProcessLookupError):
                os.killpg(self.browser, signal.SIGKILL)
        self.process.kill()
        self.process.wait()
        self.process = None
        self.connection.close()
        self.log.close()
        self.scratch.cleanup()
