"""Finds the settings and firmware that somebody else has left pending. A reset or reboot would load them untested."""

from typing import Collection, Dict, Optional, Sequence

from ..base.finding import Finding
from ..devices.cards import Card
from ..devices.mstconfig import Setting, label_in, link_type_connector
from ..devices.ports import Port
from ..devices.selection import PortRequest, ports_with_modes
from .cards import CardFacts
from .staged import PSID, VERSION, Pending, own_settings

FOREIGN_PENDING = "foreign-setting-pending"


def foreign_settings(
    card: Card, facts: CardFacts, ports: Sequence[Port], requests: Sequence[PortRequest]
) -> Dict[str, Setting]:
    """A pending port mode is Linkup's own if the requests state it or, if they state none, Linkup has set the mode."""
    state = facts.cards.get(card.pci)
    pending = {name: each for name, each in ((state and state.changed_settings) or {}).items() if each.is_pending}
    if not pending:
        return {}
    # The two addresses of a Socket Direct card share their settings.
    halves = [each for pci, each in facts.cards.items() if facts.flash_key(pci) == facts.flash_key(card.pci)]
    own = {name for half in halves for name in own_settings(half)}
    stated = {port.connector: mode for port, mode, _ in ports_with_modes(ports, requests) if port.card == card.pci}
    switched = any(half.journal.switched_mode for half in halves)
    for name, setting in pending.items():
        connector = link_type_connector(name)
        mode = stated.get(connector or 0)
        if label_in(setting.next_boot) == mode if mode else connector and switched:
            own.add(name)
    return {name: each for name, each in pending.items() if name not in own}


def foreign_pending(card: Card, settings: Dict[str, Setting], ignored: Collection[str] = ()) -> Optional[Finding]:
    moves = [f"{name} {each.current} -> {each.next_boot}" for name, each in settings.items() if name not in ignored]
    if not moves:
        return None
    listed = ", ".join(moves[:5]) + (f" and {len(moves) - 5} more" if moves[5:] else "")
    seen = f"the next reset or reboot would load settings that Linkup has not completed or did not set: {listed}"
    fix = (
        "name each in rdma_card_settings, with its old or its new value, "
        "or load them untested with rdma_activation_foreign_settings: allow"
    )
    return Finding(FOREIGN_PENDING, card.pci, seen, "only Linkup's own changes pending", fix)


def foreign_firmware(pending: Pending) -> Optional[Finding]:
    staged = Pending(pending.card, pending.of_kind(VERSION, PSID))
    if not staged.values:
        return None
    seen = f"the next reset or reboot would also load {staged}, which no canary has proven"
    fix = "add its image to rdma_firmware_images, or load it untested with rdma_activation_foreign_settings: allow"
    return Finding(FOREIGN_PENDING, pending.card.pci, seen, "only Linkup's own changes pending", fix)
