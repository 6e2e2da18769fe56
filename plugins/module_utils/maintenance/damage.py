"""Tells a card whose flash is damaged."""

from typing import Optional

from ..base.finding import Finding
from ..base.hardware import RECOVERY
from ..devices import tool_errors
from ..devices.cards import Card
from ..devices.flint import is_same_version
from . import journal
from .cards import CardState
from .staged import running_version


def damage(card: Card, state: CardState) -> Optional[Finding]:
    """Finds damage that a person must repair before the card is burned or restarted."""
    if state.journal_unreadable:
        return journal.unreadable(card.pci)
    flash, burn = state.flash, state.journal.burn
    identity = "the GUIDs and MACs from its label"
    if burn:
        identity = f"its GUIDs ({' '.join(burn.before.guids)}) and MACs ({' '.join(burn.before.macs)})"
        identity += f"; its old flash is in {burn.backup}" if burn.backup else ""
    wanted = "firmware that boots"
    if card.kind == RECOVERY:
        fix = f"burn it by hand with mstflint --nofs, then power-cycle the host. Give it {identity}"
        return Finding("firmware-not-booting", card.pci, f"the {card.model} is in flash recovery mode", wanted, fix)
    if state.flash_error and state.flash_error.kind == tool_errors.NO_IMAGE:
        seen = "the flash holds no valid image" + (f" since the burn of {burn.started}" if burn else "")
        fix = f"do not reboot: burn it by hand with mstflint --nofs. Give it {identity}"
        return Finding("firmware-not-booting", card.pci, seen, wanted, fix)
    # Once the new firmware runs, other GUIDs mean another card in the slot.
    if flash and burn and is_same_version(flash.version, burn.version):
        runs = (
            is_same_version(running_version(card, state), burn.version)
            and (card.psid or burn.psid).upper() == burn.psid
        )
        if not runs and burn.before.identity and burn.before.identity != flash.identity:
            had, has = burn.before.guids + burn.before.macs, flash.guids + flash.macs
            seen = f"since the burn, the flash has the GUIDs and MACs {' '.join(has) or 'none'}"
            fix = f"before any reset, use mstflint sg to give it back {identity}"
            return Finding("firmware-identity-changed", card.pci, seen, " ".join(had), fix)
    return None
