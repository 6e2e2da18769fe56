"""Says what a card has staged, and by what means it may be loaded."""

from typing import List, NamedTuple, Optional, Sequence

from ...base.finding import WARNING, Finding, Refusal
from ...devices.cards import Card
from ...devices.ports import Port
from ...maintenance.policies import MANUAL, REBOOT, RESET
from ..firmware.compare import is_same, running_version
from ..firmware.facts import CardState
from ..port_mode.compare import live_modes


class Pending(NamedTuple):
    card: Card
    firmware: List[str]
    modes: List[str]

    @property
    def changes(self) -> List[str]:
        return self.firmware + self.modes

    def __str__(self) -> str:
        return ", ".join(self.changes)


def pending_on(card: Card, state: CardState, ports: Sequence[Port]) -> Pending:
    flash, running = state.flash, running_version(card, state)
    firmware = []
    if flash and flash.version and not is_same(flash.version, running):
        firmware.append(f"firmware {flash.version}")
    if flash and flash.psid and card.psid and flash.psid != card.psid.upper():
        firmware.append(f"PSID {flash.psid}")
    # The mlx4 driver overrides what the card has stored.
    stored = (state.link_types or []) if card.family == "mlx5" else []
    live = live_modes(card, state, ports)
    modes = [
        f"{each.next_boot} on port {each.connector}"
        for each in stored
        if each.next_boot and live.get(each.connector, each.next_boot) != each.next_boot
    ]
    return Pending(card, firmware, modes)


def is_loaded(card: Card, state: CardState, ports: Sequence[Port]) -> bool:
    """In the middle of a reset the tools get no answer, and so see nothing pending either."""
    answered = state.flash_trouble is None and state.config_trouble is None
    return answered and bool(card.devices) and not pending_on(card, state, ports).changes


def tried(pending: Pending, state: CardState, boot_id: Optional[str]) -> List[str]:
    """The means that have already failed to load these very changes."""
    return [
        attempt.method
        for attempt in state.journal.attempts
        if set(pending.changes) <= set(attempt.changes) and (attempt.method == RESET or attempt.boot_id != boot_id)
    ]


def dropped(card: Card, state: CardState, ports: Sequence[Port]) -> Optional[Finding]:
    """For a card with nothing pending: what its last restart was to load, and it has discarded instead."""
    if not state.journal.attempts:
        return None
    attempt, live = state.journal.attempts[-1], live_modes(card, state, ports)
    others = {f"{mode} on port {port}" for port, now in live.items() for mode in ("ib", "eth") if mode != now}
    running = running_version(card, state)
    missing = [
        change
        for change in attempt.changes
        if change in others or (change.startswith("firmware ") and running and not is_same(change.split()[1], running))
    ]
    if not missing:
        return None
    seen = f"the card discarded {', '.join(missing)} in a {attempt.method}"
    fix = "see whether the BIOS or the BMC manages this card; then run again, and power-cycle the host"
    return Finding("activation-not-applied", card.pci, seen, f"{', '.join(missing)} running", fix)


def choose_method(pending: Pending, allowed: str, spent: Sequence[str], can_reset: bool) -> str:
    """RESET or REBOOT, the milder first, and each at most once for the same changes. Raises Refusal."""
    if allowed != MANUAL and can_reset and not spent:
        return RESET
    if allowed == REBOOT and REBOOT not in spent:
        return REBOOT
    raise Refusal(still_pending(pending, spent, can_reset))


def still_pending(pending: Pending, spent: Sequence[str], can_reset: bool) -> Finding:
    pci, wanted = pending.card.pci, f"{pending} running"
    reboot = "reboot the host, or set rdma_activation: reboot"
    if spent:
        fix = "power-cycle the host; Linkup will not reboot it again for this" if REBOOT in spent else reboot
        return Finding("activation-not-applied", pci, f"a {spent[-1]} did not load {pending}", wanted, fix)
    if can_reset:
        seen, fix = f"{pending}: staged, not running", "reboot the host, or set rdma_activation: reset"
    else:
        seen, fix = f"{pending}: staged, not running, and this card cannot be reset alone", reboot
    return Finding("firmware-pending-reset", pci, seen, wanted, fix, WARNING)


def has_reset(card: Card) -> bool:
    """mstfwreset knows Connect-IB and later. Whether the firmware offers a reset, only the tool can say."""
    return card.family == "mlx5"
