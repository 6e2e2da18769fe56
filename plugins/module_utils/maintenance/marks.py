"""The marks by which a host remembers that a change waits for a canary, whichever controller comes next."""

import fcntl
import json
import os
from typing import Any, Dict, List, NamedTuple, Optional, Sequence

from ..base.files import STATE_DIRECTORY, read_text, replace_file
from ..base.finding import WHOLE_HOST, Finding, Refusal
from ..base.operations import REMOVE, WRITE, Change, Operation
from ..base.outcome import Outcome
from ..base.plain import plain

PATH = f"{STATE_DIRECTORY}/canaries.json"
FORMAT = 1


class OwedPort(NamedTuple):
    """A port that had a link before a change. `card` is the device's name where there is no PCI address.

    One that `carried` RDMA was ACTIVE and, on RoCE, had an IP address.
    """

    card: str
    connector: int
    pci: Optional[str]
    port: int
    link_layer: Optional[str]
    active: bool
    carried: bool
    min_rate: Optional[float] = None


class Mark(NamedTuple):
    """No other host gets `change` until `canary` has proven it, with the `ports` that it had."""

    change: str
    canary: str
    way_back: str
    ports: List[OwedPort]


class MarksArgs(NamedTuple):
    add: Sequence[Mark]
    clear: Sequence[Mark]


class MarksResult(NamedTuple):
    marks: Sequence[Mark] = ()


MARKS = Operation("canary_marks", MarksArgs, MarksResult)


def parse(text: Optional[str]) -> Optional[List[Mark]]:
    """None if it is damaged or of another format."""
    if text is None:
        return []
    try:
        stored = json.loads(text)
        return [from_plain(mark) for mark in stored["marks"]] if stored["format"] == FORMAT else None
    except (ValueError, KeyError, TypeError, RecursionError):
        return None


def from_plain(stored: Dict[str, Any]) -> Mark:
    ports = [OwedPort(**port) for port in stored["ports"]]
    texts = [stored["change"], stored["canary"], stored["way_back"], *(port.card for port in ports)]
    numbers = [number for port in ports for number in (port.connector, port.port)]
    if not all(isinstance(text, str) for text in texts) or not all(isinstance(number, int) for number in numbers):
        raise TypeError
    return Mark(stored["change"], stored["canary"], stored["way_back"], ports)


def unreadable() -> Finding:
    seen = f"{PATH} is damaged or from a newer Linkup, and may record a canary that failed"
    fix = "use the release that wrote it; or, if no host has failed in a rollout, delete the file"
    return Finding("step-failed", WHOLE_HOST, seen, f"canary marks of format {FORMAT}", fix)


def updated(marks: Sequence[Mark], add: Sequence[Mark], clear: Sequence[Mark]) -> List[Mark]:
    """A mark that is there is never replaced: only it knows the canary's ports from before the first try."""
    by_name = {(mark.change, mark.canary): mark for mark in (*add, *marks)}
    for mark in clear:
        by_name.pop((mark.change, mark.canary), None)
    return [by_name[name] for name in sorted(by_name)]


def converge(add: Sequence[Mark], clear: Sequence[Mark], outcome: Outcome) -> None:
    if outcome.check_mode:
        _update(add, clear, outcome)
        return
    os.makedirs(os.path.dirname(PATH), exist_ok=True)
    directory = os.open(os.path.dirname(PATH), os.O_RDONLY)
    try:
        fcntl.flock(directory, fcntl.LOCK_EX)
        _update(add, clear, outcome)
        # The canary may be the next thing to lose power.
        os.fsync(directory)
    finally:
        os.close(directory)


def _update(add: Sequence[Mark], clear: Sequence[Mark], outcome: Outcome) -> None:
    before = parse(read_text(PATH))
    if before is None:
        raise Refusal(unreadable())
    after = updated(before, add, clear)
    for mark in before + after:
        if (mark in before) != (mark in after):
            action, verb = (REMOVE, "clear") if mark in before else (WRITE, "set")
            outcome.changed(Change(action, PATH, f"{verb} the mark: {_line(mark)}"))
    if outcome.changes:
        outcome.diff(PATH, "\n".join(map(_line, before)), "\n".join(map(_line, after)))
        if not outcome.check_mode:
            _save(after)
    outcome.returns(MarksResult(after))


def _save(marks: Sequence[Mark]) -> None:
    if marks:
        replace_file(PATH, json.dumps({"format": FORMAT, "marks": plain(marks)}, indent=1) + "\n")
    else:
        os.unlink(PATH)


def _line(mark: Mark) -> str:
    return f"{mark.change} waits for {mark.canary}"
