"""A new port mode as a change that a canary proves."""

from collections.abc import Iterator

from ....module_utils.devices.cards import Card
from ....module_utils.maintenance.cards import CARD_FACTS, CardState
from ....module_utils.maintenance.modes import live_modes
from ....module_utils.maintenance.staged import MODE, discarded, from_keys, pending_on, psid_of
from ....module_utils.subjects.port_mode.compare import Difference, compare, setting
from ...core.cluster import Host
from ...core.pending import CanaryKey, CanaryResult
from ..firmware.api import canary_result, cards_of


def mode_key(psid: str, mode: str) -> CanaryKey:
    """The key has the new mode, since a canary that is switched back says nothing of the mode that it failed in."""
    return CanaryKey(psid, f"mode-{mode}", f"port mode {mode}")


def difference(host: Host) -> Difference:
    survey = host.survey
    return compare(survey.cards, survey.ports, CARD_FACTS.of(survey), host.settings.port_requests)


def results(host: Host) -> Iterator[CanaryResult]:
    """For the cards whose mode Linkup has set, in this run or an earlier one."""
    ports, cards = host.survey.ports, [(card, state) for card, state in cards_of(host) if state.journal.switched_mode]
    # An mlx4 card stages nothing itself: its new mode waits in a file.
    unswitched = {change.card.pci for change in difference(host).changes if change.interrupts} if cards else set()
    for card, state in cards:
        is_staged = card.pci in unswitched or bool(pending_on(card, state, ports).of_kind(MODE))
        failure = discarded(card, state, ports)
        for mode in sorted(_modes_on(host, card, state)):
            key = mode_key(psid_of(card, state) or card.pci, mode)
            yield canary_result(key, host, card, state, is_staged=is_staged, doubt=failure and failure.seen)


def _modes_on(host: Host, card: Card, state: CardState) -> set[str]:
    """The modes that the card is set to, and those that a restart has failed to load."""
    stored = {each.connector: each.next_boot for each in state.link_types or () if each.next_boot}
    by_driver = map(setting, state.mlx4_types or ())
    modes = set(by_driver) or set((live_modes(card, state, host.survey.ports) | stored).values())
    attempted = from_keys(key for attempt in state.journal.attempts for key in attempt.changes)
    return modes | {each.value for each in attempted if each.kind == MODE}
