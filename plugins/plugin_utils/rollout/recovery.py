"""Finishes what a run that was cut off has left undone on a host."""

from ...module_utils.activation.compare import pending_on
from ...module_utils.activation.links import lost_link
from ...module_utils.finding import Finding
from ...module_utils.firmware.options import MANUAL
from ..plan import Step
from ..rack import Host
from .proof import is_whole
from .turn import Resume


def lost_links(host: Host) -> list[Finding]:
    """Since a restart that Linkup made, in this run or an earlier one."""
    journals = {pci: state.journal for pci, state in host.survey.firmware.cards.items() if state.journal.unsettled}
    return [lost for pci, journal in journals.items() if (lost := lost_link(host.survey.ports, pci, journal.links))]


def cards_back(host: Host) -> list[str]:
    """Restarted by a run that did not live to see them again."""
    states, ports = host.survey.firmware.cards, host.survey.ports
    restarted = (card for card in host.survey.cards if card.pci in states and states[card.pci].journal.unsettled)
    return [card.pci for card in restarted if not pending_on(card, states[card.pci], ports).changes]


def settling_steps(cards: list[str]) -> list[Step]:
    """Has the host note that these cards are back."""
    return [Step("activate", {"activation": MANUAL, "cards": cards, "wait": 0})] if cards else []


def is_owed_a_resume(host: Host) -> bool:
    return host.survey.firmware.drained and bool(host.settings.activation_resume) and is_whole(host)


def resuming_steps(host: Host) -> list[Step]:
    command = host.settings.activation_resume
    changes = ["resume the host, which an earlier run left drained"] if host.first_survey.firmware.drained else []
    return [Resume("activate", {"cards": [], "resume": command}, changes)] if command else []
