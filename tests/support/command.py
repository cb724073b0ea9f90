"""Runs the installed command, or Python, in a child process."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

SCRIPTS = Path(sysconfig.get_path("scripts"))


def spvkit_command(*arguments, data=b"", status=0, **options):
    command = [SCRIPTS / "spvkit", *map(str, arguments)]
    outcome = subprocess.run(command, input=data, capture_output=True, check=False, **options)
    outcome.stderr = outcome.stderr.decode(errors="replace")
    assert "Traceback" not in outcome.stderr
    assert outcome.returncode == status, outcome.stderr
    return outcome


def python(*arguments, **options):
    """Run Python where it can import `support`, and return what it prints."""
    paths = os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])
    command, variables = [sys.executable, *arguments], {**os.environ, "PYTHONPATH": paths}
    outcome = subprocess.run(command, env=variables, capture_output=True, text=True, **options)
    assert outcome.returncode == 0, outcome.stderr
    return outcome.stdout
