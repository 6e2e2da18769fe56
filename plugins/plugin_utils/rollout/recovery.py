"""Finishes what a run that was cut off has left undone on a host."""

from ...module_utils.base.finding import Finding
from ...module_utils.maintenance.links import lost_link
from ...module_utils.maintenance.policies import MANUAL
from ...module_utils.subjects.activation.compare import pending_on
from ...module_utils.subjects.firmware.facts import FIRMWARE_FACTS
from ..core.cluster import Host
from ..core.plan import Step
from .proof import is_whole
from .turn import Resume


def lost_links(host: Host) -> list[Finding]:
    """Since a restart that Linkup made, in this run or an earlier one."""
    journals = {
        pci: state.journal for pci, state in FIRMWARE_FACTS.of(host.survey).cards.items() if state.journal.unsettled
    }
    return [lost for pci, journal in journals.items() if (lost := lost_link(host.survey.ports, pci, journal.links))]


def cards_back(host: Host) -> list[str]:
    """Restarted by a run that did not live to see them again."""
    states, ports = FIRMWARE_FACTS.of(host.survey).cards, host.survey.ports
    restarted = (card for card in host.survey.cards if card.pci in states and states[card.pci].journal.unsettled)
    return [card.pci for card in restarted if not pending_on(card, states[card.pci], ports).changes]


def settling_steps(cards: list[str]) -> list[Step]:
    """Has the host note that these cards are back."""
    return [Step("activate", {"activation": MANUAL, "cards": cards, "wait": 0})] if cards else []


def is_owed_a_resume(host: Host) -> bool:
    return FIRMWARE_FACTS.of(host.survey).drained and bool(host.settings.activation_resume) and is_whole(host)


def resuming_steps(host: Host) -> list[Step]:
    command = host.settings.activation_resume
    changes = (
        ["resume the host, which an earlier run left drained"] if FIRMWARE_FACTS.of(host.first_survey).drained else []
    )
    return [Resume("activate", {"cards": [], "resume": command}, changes)] if command else []
