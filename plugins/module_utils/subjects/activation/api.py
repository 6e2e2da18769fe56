"""The contract of the activate module."""

from typing import Any, Dict, List, NamedTuple, Optional

from ...base.finding import WHOLE_HOST
from ...base.operations import Change, Operation
from ...maintenance.policies import REBOOT
from ...maintenance.staged import Pending

# The actions of changes. The target is a card's PCI address, or the whole host.
RESET_CARD = "reset"
REBOOT_HOST = "reboot"


class ActivateArgs(NamedTuple):
    activation: Optional[str] = None
    cards: Optional[List[str]] = None
    ports: Optional[List[Dict[str, Any]]] = None
    multi_host: Optional[List[str]] = None
    reset_shared: Optional[List[str]] = None
    reason: Optional[str] = None
    reboot_timeout: Optional[int] = None
    drain: Optional[str] = None
    resume: Optional[str] = None
    last_manager: Optional[str] = None
    wait: Optional[int] = None
    vfs_in_use: Optional[str] = None
    foreign_settings: Optional[str] = None
    keep_firmware: Optional[List[str]] = None


class PendingCard(NamedTuple):
    pci: str
    changes: List[str]


class ActivateResult(NamedTuple):
    """The module sets `reboot_required`. The action plugin then reboots the host, and gives `rebooted` instead."""

    pending: List[PendingCard] = []  # noqa: RUF012
    reboot_required: bool = False
    rebooted: bool = False


ACTIVATE = Operation("activate", ActivateArgs, ActivateResult)


def loading(method: str, pending: Pending) -> Change:
    """The change by which a reset or a reboot loads what is pending on a card."""
    pci = pending.card.pci
    action, verb = (REBOOT_HOST, "reboot for") if method == REBOOT else (RESET_CARD, "reset")
    return Change(action, pci, f"{verb} {pci} to load {pending}")


def rebooting_for(reason: str) -> Change:
    return Change(REBOOT_HOST, WHOLE_HOST, f"reboot for {reason}")
