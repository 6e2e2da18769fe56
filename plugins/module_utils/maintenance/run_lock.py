"""Lets one run at a time change this host.

The lock is a file that outlives a reboot, and expires unless its run renews it. Its release leaves a stamp in /run, by
which a run that surveyed the host earlier learns that its plan is out of date.
"""

import contextlib
import fcntl
import json
import os
import time
from typing import Iterator, NamedTuple, Optional

from ..base.files import STATE_DIRECTORY, read_text, replace_file
from ..base.finding import WHOLE_HOST, Finding, Refusal
from ..base.operations import Operation
from ..base.outcome import Outcome

PATH = f"{STATE_DIRECTORY}/lock.json"
PATH_IF_READ_ONLY = "/run/linkup.lock"
RELEASED = "/run/linkup.released"
FORMAT = 1

LOCKED = "run-locked"
OVERTAKEN = "run-overtaken"


class Run(NamedTuple):
    """`owner` is for people. Runs with the same `machine` can see each other's `pid`."""

    id: str
    owner: str
    machine: str
    pid: int


class LockArgs(NamedTuple):
    state: str
    run: Run
    timeout: int
    survey_age: Optional[float] = None
    dead_run: Optional[str] = None


class LockResult(NamedTuple):
    """`holder` is the other run, if one has the lock. `held` answers a renewal."""

    holder: Optional[Run] = None
    held: bool = False


RUN_LOCK = Operation("run_lock", LockArgs, LockResult)


class _Lock(NamedTuple):
    run: Run
    renewed: float
    timeout: float


def hold(run: Run, timeout: float, survey_age: float, dead_run: Optional[str], outcome: Outcome) -> None:
    """Takes the lock, or renews it. `dead_run` is one that the controller knows to have ended."""
    with _alone() as stamp:
        lock = _read()
        if lock is None:
            _require_no_change(run, stamp, survey_age)
        elif lock.run.id not in (run.id, dead_run):
            outcome.returns(LockResult(holder=lock.run))
            _require_expired(lock, survey_age)
        _write(_Lock(run, time.time(), timeout))


def renew(run: Run, timeout: float, outcome: Outcome) -> None:
    """Never takes it: this may arrive just after the release."""
    with _alone():
        lock = _read()
        if lock and lock.run.id == run.id:
            _write(_Lock(run, time.time(), timeout))
            outcome.returns(LockResult(held=True))


def release(run: Run) -> None:
    with _alone():
        lock = _read()
        if lock and lock.run.id == run.id:
            with open(RELEASED, "w") as stamp:
                stamp.write(f"{_uptime()} {run.id}\n")
            os.unlink(_path())
            with contextlib.suppress(OSError):
                os.rmdir(os.path.dirname(PATH))


def _require_no_change(run: Run, stamp: str, survey_age: float) -> None:
    released, _, by = stamp.strip().partition(" ")
    # With no stamp, the boot is the latest change that is known.
    if by != run.id and _uptime() - float(released or 0) < survey_age:
        raise _overtaken("another run has ended here" if by else "the host has booted")


def _require_expired(lock: _Lock, survey_age: float) -> None:
    now = time.time()
    if lock.renewed > now:
        # The clock was set back, which must not prolong the lock by as much.
        lock = lock._replace(renewed=now)
        _write(lock)
    # While the host was down, the run could not renew it.
    left = max(lock.renewed, now - _uptime()) + lock.timeout - now
    if left > 0:
        seen = f"another run holds the lock: {lock.run.owner}, process {lock.run.pid}"
        fix = f"run again once it has ended; if it was killed, its lock expires within {lock.timeout:g} s"
        raise Refusal(Finding(LOCKED, WHOLE_HOST, seen, "one run at a time", fix))
    if -left < survey_age:
        raise _overtaken("another run has held the lock")


def _overtaken(event: str) -> Refusal:
    seen = f"{event} since this run's survey, so the plan may be out of date"
    return Refusal(Finding(OVERTAKEN, WHOLE_HOST, seen, "a plan for the host as it is now", "run again"))


@contextlib.contextmanager
def _alone() -> Iterator[str]:
    """Keeps other runs' modules out, and gives the stamp."""
    with open(os.open(RELEASED, os.O_RDONLY | os.O_CREAT, 0o600)) as stamp:
        fcntl.flock(stamp, fcntl.LOCK_EX)
        yield stamp.read()


def _path() -> str:
    """A diskless host's modules can still be loaded, and its interfaces set."""
    directory = os.path.dirname(PATH)
    existing = directory if os.path.isdir(directory) else os.path.dirname(directory)
    return PATH_IF_READ_ONLY if os.statvfs(existing).f_flag & os.ST_RDONLY else PATH


def _read() -> Optional[_Lock]:
    text = read_text(_path())
    if text is None:
        return None
    with contextlib.suppress(ValueError, KeyError, TypeError):
        stored = json.loads(text)
        if stored["format"] == FORMAT:
            run = Run(str(stored["id"]), str(stored["owner"]), str(stored["machine"]), int(stored["pid"]))
            return _Lock(run, float(stored["renewed"]), float(stored["timeout"]))
    seen, fix = f"{_path()} is damaged or from a newer Linkup", "if no other run is under way, delete the file"
    raise Refusal(Finding(LOCKED, WHOLE_HOST, seen, "one run at a time", fix))


def _write(lock: _Lock) -> None:
    stored = {"format": FORMAT, **lock.run._asdict(), "renewed": lock.renewed, "timeout": lock.timeout}
    replace_file(_path(), json.dumps(stored, indent=1) + "\n")


def _uptime() -> float:
    # Linux counts this clock from the boot.
    return time.monotonic()
