"""Runs the installed command on a terminal."""

import os
import subprocess
from contextlib import suppress

import pytest

from support.command import SCRIPTS


def on_terminal(*arguments, **environment):
    """Return all that it prints."""
    ours, theirs = pytest.importorskip("pty").openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **environment}
    command = [SCRIPTS / "spvkit", *map(str, arguments)]
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        said = b""
        # Linux reports the end of a terminal as an error.
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                said += chunk
    os.close(ours)
    return said.decode()
