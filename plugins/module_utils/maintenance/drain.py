"""Runs the admin's commands that take a host out of service and bring it back."""

import os
from typing import Optional

from ..base.commands import run
from ..base.files import replace_file
from ..base.finding import WHOLE_HOST, Finding, Refusal
from ..base.operations import Change
from ..base.outcome import Outcome
from .journal import DRAINED

DRAIN, RESUME = "drain", "resume"


def drain(command: Optional[str], outcome: Outcome) -> None:
    """Runs the command once in a module run, also when a reboot follows a reset."""
    if not command or _is_drained_by(outcome):
        return
    outcome.changed(Change(DRAIN, WHOLE_HOST, "drain the host"))
    if not outcome.check_mode:
        # Noted first: if this run dies, the next one knows that it must resume the host.
        replace_file(DRAINED, "")
        _run(DRAIN, command, "the card was not restarted")


def resume(command: Optional[str], outcome: Outcome) -> None:
    """Only a host that Linkup drained is resumed, never one that an admin took out."""
    if not command or not (os.path.exists(DRAINED) or _is_drained_by(outcome)):
        return
    outcome.changed(Change(RESUME, WHOLE_HOST, "resume the host"))
    if not outcome.check_mode:
        _run(RESUME, command, "the host is still out of service")
        os.unlink(DRAINED)


def _is_drained_by(outcome: Outcome) -> bool:
    return [change.action for change in outcome.changes if change.action in (DRAIN, RESUME)][-1:] == [DRAIN]


def _run(purpose: str, command: str, consequence: str) -> None:
    # No timeout: a drain waits for jobs, and only the admin knows for how long.
    output = run(["/bin/sh", "-c", command], timeout=None)
    if not output.ok:
        seen = f"the {purpose} command ended with status {output.status} ({output.error_text()}); {consequence}"
        fix = f"fix rdma_activation_{purpose}, so that it works as root on this host"
        raise Refusal(Finding(f"{purpose}-failed", WHOLE_HOST, seen, "exit status 0", fix))
