"""Removes virtual functions, and brings Linkup's own back after a reset of their card."""

import contextlib
import glob
import os
import subprocess
from typing import Iterator, List, Sequence

from ..base.commands import run
from ..base.files import read_text
from ..base.finding import Finding, Refusal
from ..base.operations import REMOVE, Change
from ..base.outcome import Outcome
from ..devices.cards import Card
from ..evidence.scopes import PCI
from .reapply.facts import PROGRAM, STORED, parse_entries
from .reapply.run import exclusive

SUBJECT = "sriov"
MAKE = "make-vfs"
IN_USE = "vf-in-use"
# How long a guest gets to give up its device.
REMOVAL_SECONDS = 120


def count_of(pci: str) -> int:
    return int(read_text(f"{PCI}/{pci}/sriov_numvfs") or 0)


def addresses_of(pci: str) -> List[str]:
    """The PCI addresses of a physical function's VFs."""
    return sorted(os.path.basename(os.readlink(link)) for link in glob.glob(f"{PCI}/{pci}/virtfn*"))


def can_be_made_again(pci: str) -> bool:
    """Whether linkup-reapply knows this function's VFs."""
    entries = parse_entries(read_text(STORED)) or ()
    return os.path.exists(PROGRAM) and any(entry.subject == SUBJECT and pci in entry.cards for entry in entries)


def removal(pci: str, count: int) -> Change:
    return Change(REMOVE, pci, f"remove the {count} VFs of {pci}")


def remove(pci: str) -> None:
    """The write blocks, and cannot be killed, for as long as a guest holds a VF. So a child makes it."""
    nowhere = subprocess.DEVNULL
    argv = ["/bin/sh", "-c", 'echo 0 > "$1"', "linkup", f"{PCI}/{pci}/sriov_numvfs"]
    child = subprocess.Popen(argv, stdin=nowhere, stdout=nowhere, stderr=nowhere, start_new_session=True)
    try:
        child.wait(REMOVAL_SECONDS)
    except subprocess.TimeoutExpired:
        seen = f"a guest has not given up its VF in {REMOVAL_SECONDS} s; the kernel removes the VFs once it has"
        # Not IN_USE, after which a rollout goes on: by now the other VFs may be gone.
        raise Refusal(Finding("step-failed", pci, seen, "no VFs", "stop the guest, and run again")) from None
    if count_of(pci):
        fix = f"read the driver's error: dmesg | grep {pci}"
        raise Refusal(Finding("step-failed", pci, "the driver has not removed the VFs", "no VFs", fix))


@contextlib.contextmanager
def vfs_removed(cards: Sequence[Card], outcome: Outcome) -> Iterator[None]:
    """Takes the cards' VFs away for a reset, and makes them again even if that fails. The guards have passed."""
    counts = {pci: count_of(pci) for card in cards for pci in card.functions if count_of(pci)}
    if not counts:
        yield
        return
    removed = []
    try:
        # Or a device that appears meanwhile would have linkup-reapply make them too early.
        with exclusive():
            for pci, count in counts.items():
                outcome.changed(removal(pci, count))
                if not outcome.check_mode:
                    remove(pci)
                removed.append(pci)
            yield
    finally:
        if removed:
            _make_again(removed, outcome)


def _make_again(functions: Sequence[str], outcome: Outcome) -> None:
    for pci in functions:
        outcome.changed(Change(MAKE, pci, f"make the VFs of {pci} again"))
    output = None if outcome.check_mode else run([PROGRAM, "--wait", SUBJECT], timeout=600)
    if output and not output.ok:
        seen = f"the VFs are not back after the reset: {output.error_text()}"
        fix = f"fix that, and run {PROGRAM} on the host"
        outcome.findings.append(Finding("vfs-mismatch", functions[0], seen, "the VFs that the card had", fix))
