"""Stores a subject's entry, and installs or removes the program and the units."""

import contextlib
import os
import sys
from typing import Optional

from ...base.commands import run
from ...base.files import apply_change, replace_file
from ...base.finding import WHOLE_HOST, Finding, InvalidValue, Refusal
from ...base.outcome import Outcome
from ...evidence.live import collect
from .compare import Work, compare
from .facts import PROGRAM, ROWS, STORED, UNITS, Entry, ReapplyFacts, read_reapply


def converge(subject: str, entry: Optional[Entry], source: str, upload: Optional[str], outcome: Outcome) -> None:
    """`upload` is the path of the packed program, which check mode does not need."""
    work = compare(subject, entry, source, look())
    apply(work, upload, outcome)
    if outcome.check_mode or not work.changes():
        return
    left = compare(subject, entry, source, look()).changes()
    if left:
        raise Refusal(_failed(f"after the change, this is still to do: {left[0]}"))
    if work.stays:
        # A program that cannot start would otherwise go unnoticed until the next boot.
        _run(PROGRAM, "--help")


def look() -> ReapplyFacts:
    return read_reapply(collect(ROWS, with_cards=False))


def apply(work: Work, upload: Optional[str], outcome: Outcome) -> None:
    for change in work.changes():
        outcome.changed(change)
    for file in work.files:
        outcome.diff(*file)
    if outcome.check_mode or not work.changes():
        return
    if work.stays:
        _install(work, upload)
    else:
        _remove(work)


def _install(work: Work, upload: Optional[str]) -> None:
    if work.changes_program:
        if upload is None:
            raise InvalidValue("upload is missing; the action on the controller sets it")
        with open(upload, "rb") as file:
            # Some hosts have no python3 in their path, as EL 8 with only platform-python.
            replace_file(PROGRAM, b"#!" + os.fsencode(sys.executable) + b"\n" + file.read(), 0o755)
    for change in work.files:
        apply_change(change)
    if work.enables or any(change.path != STORED for change in work.files):
        _run("systemctl", "daemon-reload")
        _run("systemctl", "enable", *UNITS)
        _run("systemctl", "restart", UNITS[1])


def _remove(work: Work) -> None:
    for unit in reversed(UNITS):
        # It fails if the unit's file is gone already.
        run(["systemctl", "disable", "--now", unit])
    with contextlib.suppress(FileNotFoundError):
        os.unlink(PROGRAM)
    for change in work.files:
        apply_change(change)
    _run("systemctl", "daemon-reload")


def _run(*command: str) -> None:
    output = run(command)
    if not output.ok:
        raise Refusal(_failed(f"{' '.join(command)}: {output.error_text()}"))


def _failed(seen: str) -> Finding:
    return Finding("step-failed", WHOLE_HOST, seen, "settings that survive a boot", "fix that and run again")
