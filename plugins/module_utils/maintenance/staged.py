"""What is stored on a card and not running yet. One reset or reboot loads all of it, whichever subject stored it."""

import re
from typing import Dict, Iterable, List, NamedTuple, Optional, Sequence, Tuple

from ..base.finding import WARNING, Finding, Refusal
from ..devices.cards import Card
from ..devices.flint import is_same_version, version_in
from ..devices.mstconfig import NUMBERS, link_type_connector, number_in
from ..devices.ports import Port
from .cards import CARD_SETTINGS, FIRMWARE, PORT_MODE, CardState
from .modes import live_modes
from .policies import MANUAL, REBOOT, RESET

VERSION = "version"
PSID = "psid"
MODE = "mode"
SETTING = "setting"

# For each kind of value: how the journal stores it, which never changes, and the survey topic that reads it.
_KINDS = {
    VERSION: ("firmware {value}", FIRMWARE),
    PSID: ("PSID {value}", FIRMWARE),
    MODE: ("{value} on port {name}", PORT_MODE),
    SETTING: ("{name}={value}", CARD_SETTINGS),
}


class Staged(NamedTuple):
    """A value that a card takes at its next reset. `name` tells values of one kind apart, such as a mode's port."""

    kind: str
    value: str
    name: str = ""

    @property
    def key(self) -> str:
        return _KINDS[self.kind][0].format(value=self.value, name=self.name)

    @property
    def topic(self) -> str:
        return _KINDS[self.kind][1]

    def is_running(self, running: Dict[Tuple[str, str], str]) -> Optional[bool]:
        """None if the card does not tell. `running` is from running_values."""
        now = running.get((self.kind, self.name))
        if now is None:
            return None
        return is_same_version(now, self.value) if self.kind == VERSION else now == self.value


class Pending(NamedTuple):
    card: Card
    values: List[Staged]

    @property
    def changes(self) -> List[str]:
        return [each.key for each in self.values]

    def of_kind(self, *kinds: str) -> List[Staged]:
        return [each for each in self.values if each.kind in kinds]

    def __str__(self) -> str:
        return ", ".join(self.changes)


def from_keys(keys: Iterable[str]) -> List[Staged]:
    """Decodes the values that a journal has stored."""
    forms = {kind: form.format(value=r"(?P<value>\S+)", name=r"(?P<name>\S+)") for kind, (form, _) in _KINDS.items()}
    found = ((kind, re.fullmatch(form, key)) for key in keys for kind, form in forms.items())
    return [Staged(kind, **match.groupdict()) for kind, match in found if match]


def running_version(card: Card, state: CardState) -> Optional[str]:
    """The firmware version that runs. The driver is asked too, since old tools and old firmware do not tell."""
    flash = state.flash
    return (flash and flash.running) or version_in(card.firmware) or (flash.version if flash else None)


def psid_of(card: Card, state: CardState) -> Optional[str]:
    return (state.flash and state.flash.psid) or (card.psid and card.psid.upper())


def running_values(card: Card, state: CardState, ports: Sequence[Port]) -> Dict[Tuple[str, str], str]:
    """What the card runs with, by kind and name."""
    values = {(VERSION, ""): running_version(card, state), (PSID, ""): card.psid and card.psid.upper()}
    values.update({(MODE, str(connector)): mode for connector, mode in live_modes(card, state, ports).items()})
    current = {name: state.setting(name) for name in state.journal.settings}
    numbers = {name: number_in(setting.current) for name, setting in current.items() if setting}
    values.update({(SETTING, name): str(number) for name, number in numbers.items() if number is not None})
    return {key: value for key, value in values.items() if value}


def stored_values(card: Card, state: CardState) -> List[Staged]:
    """What the card will run with after its next reset. Of its settings, only those that Linkup has stored."""
    flash = state.flash
    values = [(VERSION, flash.version, ""), (PSID, flash.psid, "")] if flash else []
    # The mlx4 driver overrides the modes that the card has stored.
    if card.family == "mlx5":
        values += [(MODE, each.next_boot, str(each.connector)) for each in state.link_types or ()]
    values += [
        (SETTING, str(value), name) for name, value in own_settings(state).items() if not link_type_connector(name)
    ]
    return [Staged(kind, value, name) for kind, value, name in values if value]


def own_settings(state: CardState) -> Dict[str, int]:
    """The settings that Linkup has stored, and that the card still holds."""
    stored = ((name, written.value, state.setting(name)) for name, written in state.journal.settings.items())
    return {name: value for name, value, setting in stored if setting and number_in(setting.next_boot) == value}


def staged_setting(name: str, value: str) -> Staged:
    """LINK_TYPE is a port mode, however it was set."""
    connector, modes = link_type_connector(name), {number: mode for mode, number in NUMBERS.items()}
    return Staged(MODE, modes.get(value, value), str(connector)) if connector else Staged(SETTING, value, name)


def pending_on(card: Card, state: CardState, ports: Sequence[Port]) -> Pending:
    running = running_values(card, state, ports)
    return Pending(card, [each for each in stored_values(card, state) if each.is_running(running) is False])


def is_loaded(card: Card, state: CardState, ports: Sequence[Port]) -> bool:
    """Whether the card is back with nothing pending. During a reset the tools get no answer, and see nothing."""
    answered = state.flash_error is None and state.config_error is None
    return answered and bool(card.devices) and not pending_on(card, state, ports).values


def failed_methods(pending: Pending, state: CardState, boot_id: Optional[str]) -> List[str]:
    """Which of a reset and a reboot have already failed to load these same values."""
    return [
        attempt.method
        for attempt in state.journal.attempts
        if set(pending.changes) <= set(attempt.changes) and (attempt.method == RESET or attempt.boot_id != boot_id)
    ]


def discarded(card: Card, state: CardState, ports: Sequence[Port]) -> Optional[Finding]:
    """Reports what the last restart was to load and the card threw away. Only for a card with nothing pending."""
    if not state.journal.attempts:
        return None
    attempt, running = state.journal.attempts[-1], running_values(card, state, ports)
    missing = Pending(card, [each for each in from_keys(attempt.changes) if each.is_running(running) is False])
    if not missing.values:
        return None
    seen = f"the card discarded {missing} in a {attempt.method}"
    fix = "check whether the BIOS or the BMC manages this card; then run again, and power-cycle the host"
    return Finding("activation-not-applied", card.pci, seen, f"{missing} running", fix)


def choose_method(pending: Pending, allowed: str, failed: Sequence[str], can_reset: bool) -> str:
    """RESET if possible, or else REBOOT. Each is tried once for the same values. Raises Refusal."""
    if allowed != MANUAL and can_reset and not failed:
        return RESET
    if allowed == REBOOT and REBOOT not in failed:
        return REBOOT
    raise Refusal(still_pending(pending, failed, can_reset))


def still_pending(pending: Pending, failed: Sequence[str], can_reset: bool) -> Finding:
    pci, wanted = pending.card.pci, f"{pending} running"
    reboot = "reboot the host, or set rdma_activation: reboot"
    if failed:
        fix = "power-cycle the host; Linkup will not reboot it again for this" if REBOOT in failed else reboot
        return Finding("activation-not-applied", pci, f"a {failed[-1]} did not load {pending}", wanted, fix)
    if can_reset:
        seen, fix = f"{pending}: staged, not running", "reboot the host, or set rdma_activation: reset"
    else:
        seen, fix = f"{pending}: staged, not running, and this card cannot be reset alone", reboot
    return Finding("firmware-pending-reset", pci, seen, wanted, fix, WARNING)


def has_reset(card: Card) -> bool:
    """Whether mstfwreset knows the card: Connect-IB and later. Only the tool knows if its firmware offers a reset."""
    return card.family == "mlx5"
