"""The program linkup-reapply: gives each stored entry to its subject."""

import argparse
import contextlib
import fcntl
import glob
import os
import sys
import time
import traceback
from typing import Any, Callable, Dict, Iterator, Mapping, Sequence

from ...base.commands import run
from ...base.files import read_text
from ...base.finding import Refusal
from ...base.outcome import Outcome
from ...evidence.scopes import PCI
from .compare import unusable_file
from .facts import STORED, Entry, parse_entries

Reapply = Callable[[Dict[str, Any], Outcome], None]

LOCK = "/run/linkup-reapply.lock"
DRIVER_SECONDS = 60


def main(arguments: Sequence[str], subjects: Mapping[str, Reapply]) -> int:
    parser = argparse.ArgumentParser(prog="linkup-reapply", description=f"Applies the settings in {STORED} again.")
    parser.add_argument("subject", nargs="*", help="only these subjects")
    parser.add_argument("--check", action="store_true", help="change nothing, and exit with 1 if anything differs")
    parser.add_argument("--wait", action="store_true", help=f"wait up to {DRIVER_SECONDS} s for the cards' drivers")
    options = parser.parse_args(arguments)
    entries = parse_entries(read_text(STORED))
    if entries is None:
        print(unusable_file(), file=sys.stderr)
        return 1
    for unknown in sorted(set(options.subject) - {entry.subject for entry in entries}):
        parser.error(f"nothing is stored for {unknown!r}")
    if not (options.check or os.geteuid() == 0):
        parser.error("run it as root, or with --check")
    chosen = [entry for entry in entries if entry.subject in options.subject or not options.subject]
    if options.wait:
        _wait_for_drivers([pci for entry in chosen for pci in entry.cards])
    with exclusive():
        succeeded = [_reapply(entry, subjects, Outcome(options.check)) for entry in chosen]
    return 0 if all(succeeded) else 1


@contextlib.contextmanager
def exclusive() -> Iterator[None]:
    """Keeps linkup-reapply and a module from changing the cards at the same time."""
    if os.geteuid() != 0:
        # Only root can change them.
        yield
        return
    with open(os.open(LOCK, os.O_WRONLY | os.O_CREAT, 0o600), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _reapply(entry: Entry, subjects: Mapping[str, Reapply], outcome: Outcome) -> bool:
    crashed = False
    try:
        subjects[entry.subject](entry.options, outcome)
    except Refusal as refusal:
        outcome.findings.append(refusal.finding)
    except Exception:
        # The other subjects must still get their settings.
        traceback.print_exc()
        crashed = True
    for change in outcome.changes:
        print(f"{entry.subject}: {'would ' if outcome.check_mode else ''}{change}")
    for finding in outcome.findings:
        print(f"{entry.subject}: {finding.severity}: {finding}", file=sys.stderr)
    return not (crashed or outcome.errors or (outcome.check_mode and outcome.changes))


def _wait_for_drivers(cards: Sequence[str]) -> None:
    """A card that is absent is not waited for, and one that comes later starts the unit again."""
    deadline = time.monotonic() + DRIVER_SECONDS
    while any(map(_lacks_devices, cards)) and time.monotonic() < deadline:
        time.sleep(0.2)
    # udev renames the devices, and loads the RDMA modules on top of the card's driver.
    run(["udevadm", "settle", "--timeout=30"])


def _lacks_devices(pci: str) -> bool:
    here = glob.escape(f"{PCI}/{pci}")
    return os.path.exists(f"{PCI}/{pci}") and not (glob.glob(f"{here}/infiniband/*") or glob.glob(f"{here}/net/*"))
