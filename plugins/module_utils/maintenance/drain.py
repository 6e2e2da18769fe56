"""Runs the admin's commands that take a host out of service and bring it back."""

import os
from typing import Optional

from ..base.commands import run
from ..base.files import replace_file
from ..base.finding import WHOLE_HOST, Finding, Refusal
from ..base.outcome import Outcome
from .journal import DRAINED

DRAIN = "drain the host"


def drain(command: Optional[str], outcome: Outcome) -> None:
    if not command:
        return
    outcome.changed(DRAIN)
    if not outcome.check_mode:
        # Noted first: if this run dies, the next one knows that the host is owed a resume.
        replace_file(DRAINED, "")
        _run("drain", command, "the card was not restarted")


def resume(command: Optional[str], outcome: Outcome) -> None:
    """Only a host that Linkup drained is resumed, never one that an admin took out."""
    if not command or not (os.path.exists(DRAINED) or DRAIN in map(str, outcome.changes)):
        return
    outcome.changed("resume the host")
    if not outcome.check_mode:
        _run("resume", command, "the host is still out of service")
        os.unlink(DRAINED)


def _run(purpose: str, command: str, consequence: str) -> None:
    # No timeout: a drain waits for jobs, and only the admin knows for how long.
    output = run(["/bin/sh", "-c", command], timeout=None)
    if not output.ok:
        seen = f"the {purpose} command ended with status {output.status} ({output.error_text()}); {consequence}"
        fix = f"mend rdma_activation_{purpose} until it works as root on this host"
        raise Refusal(Finding(f"{purpose}-failed", WHOLE_HOST, seen, "exit status 0", fix))
