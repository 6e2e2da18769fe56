"""Compares a host's cards with its variables."""

from ....module_utils.base.finding import Finding
from ....module_utils.maintenance.cards import CARD_FACTS
from ....module_utils.maintenance.foreign import foreign_pending, foreign_settings
from ....module_utils.subjects.card_settings.compare import Difference, compare
from ...core.cluster import Host
from .variables import CardSettingsVariables


def difference_of(host: Host) -> Difference:
    variables, survey = CardSettingsVariables.of(host.settings), host.survey
    if not variables.manages_card_settings:
        return Difference([], [])
    entries = [entry.parsed for entry in variables.card_settings]
    return compare(survey.cards, survey.ports, CARD_FACTS.of(survey), entries, variables.port_requests)


def foreign_changes(host: Host, difference: Difference) -> list[Finding]:
    """For each card with settings pending that the variables neither overwrite nor take over."""
    survey, facts = host.survey, CARD_FACTS.of(host.survey)
    handled = {each.card.pci: {wanted.name for wanted in each.wanted} for each in difference.cards}
    for port, mode, _ in host.ports_with_modes:
        if mode and port.card:
            handled.setdefault(port.card, set()).add(f"LINK_TYPE_P{port.connector}")
    pending = (
        (card, foreign_settings(card, facts, survey.ports, host.settings.port_requests)) for card in survey.cards
    )
    return [
        found for card, settings in pending if (found := foreign_pending(card, settings, handled.get(card.pci, ())))
    ]
