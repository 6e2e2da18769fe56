"""Runs the linkup command of this checkout in a process of its own."""

import os
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
LINKUP = (sys.executable, "-m", "ansible_collections.linkup.rdma.plugins.plugin_utils.cli")
LINKUP_IN_SANDBOX = ("env", "PYTHONPATH=/run/checkout/collections", "/run/venv/bin/python", *LINKUP[1:])


def linkup(*arguments, cwd=None, env=None):
    return subprocess.run(
        [*LINKUP, *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, "PYTHONPATH": str(CHECKOUT / "collections"), **(env or {})},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
