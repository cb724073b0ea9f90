"""Runs the installed command."""

import subprocess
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
