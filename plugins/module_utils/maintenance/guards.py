"""Refuses to interrupt a card that something depends on."""

from typing import NamedTuple, Optional, Sequence

from ..base.finding import WHOLE_HOST, Finding, Refusal
from ..base.outcome import Outcome
from ..devices.cards import Card
from ..devices.ports import Port
from ..devices.selection import PortRequest
from . import drain
from .connection import carrying_functions
from .foreign import FOREIGN_PENDING
from .host import View
from .sharing import Sharing
from .subnet_managers import last_manager
from .users import users_of, vf_users
from .vfs import IN_USE, addresses_of

# A refusal with one of these codes left every port as it was.
CODES = (
    FOREIGN_PENDING,
    "reset-cuts-connection",
    "reset-card-in-use",
    "reset-card-shared",
    "reset-last-manager",
    IN_USE,
)


class Care(NamedTuple):
    """The options with which a module takes a card down."""

    ports: Sequence[PortRequest] = ()
    drain: Optional[str] = None
    resume: Optional[str] = None
    last_manager: bool = False
    wait: float = 0
    sharing: Sharing = Sharing()
    # refuse or allow. None refuses all but port modes.
    foreign_settings: Optional[str] = None
    vfs_in_use: bool = False
    # The cards that must go on with the firmware that they run.
    keep_firmware: Sequence[str] = ()


def connection_refusal(cards: Sequence[Card]) -> Optional[Finding]:
    carrying = carrying_functions()
    wanted, fix = "a connection that outlives the reset", "reach the host by another network"
    if carrying is None:
        seen = "ip route did not say which interface carries this SSH connection"
        return Finding("reset-cuts-connection", WHOLE_HOST, seen, wanted, "install iproute2")
    for card in cards:
        if carrying.intersection(card.functions):
            seen = "this SSH connection runs over the card"
            return Finding("reset-cuts-connection", card.pci, seen, wanted, f"{fix}, or set rdma_activation: reboot")
    return None


def last_manager_refusal(port: Port) -> Finding:
    seen = f"{port.name} hosts the only live subnet manager, without which no port can join the fabric"
    fix = "add a second host to subnet_managers, or accept the gap with rdma_activation_last_manager: allow"
    return Finding("reset-last-manager", port.card or WHOLE_HOST, seen, "a standby SM on another host", fix)


def clear_the_way(cards: Sequence[Card], view: View, care: Care, outcome: Outcome) -> None:
    """Drains the host, and raises Refusal if these cards still may not go down."""
    _spare_last_manager(cards, view, care)
    drain.drain(care.drain, outcome)
    if care.drain and outcome.check_mode:
        return
    try:
        # A drain can take hours, in which the standby may have gone.
        if care.drain:
            _spare_last_manager(cards, view, care)
        _spare_users(cards, view, care)
    except Refusal:
        drain.resume(care.resume, outcome)
        raise


def _spare_last_manager(cards: Sequence[Card], view: View, care: Care) -> None:
    addresses = {card.pci for card in cards}
    port = None if care.last_manager else last_manager([port for port in view.ports if port.card in addresses])
    if port:
        raise Refusal(last_manager_refusal(port))


def _spare_users(cards: Sequence[Card], view: View, care: Care) -> None:
    functions = {pci for card in cards for pci in card.functions}
    for card in (card for card in cards if card.parent not in functions):
        users = users_of(card, view.cards)
        vfs = [] if care.vfs_in_use else [vf for pci in card.functions for vf in addresses_of(pci)]
        of_vfs = vf_users(vfs, is_drained=bool(care.drain))
        users += of_vfs
        if users:
            seen = f"RDMA is in use by {', '.join(users[:5])}" + (f" and {len(users) - 5} more" if users[5:] else "")
            fix = "stop or unmount those, or have rdma_activation_drain do it"
            fix += ". To take VFs from their users, set rdma_vfs_in_use: allow" if of_vfs else ""
            raise Refusal(Finding("reset-card-in-use", card.pci, seen, "an idle card", fix))
