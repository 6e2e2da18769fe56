"""Reports what waits on a card for a reset, and the links that a reset has lost."""

from collections.abc import Iterator

from ....module_utils.base.finding import ERROR, Finding
from ....module_utils.maintenance.links import lost_link
from ....module_utils.maintenance.modes import in_mode
from ....module_utils.maintenance.staged import failed_methods, has_reset, pending_on, still_pending
from ...core.cluster import Host
from ..firmware.api import cards_of


def staged_changes(host: Host) -> Iterator[Finding]:
    survey = host.survey
    for card, state in cards_of(host):
        pending = pending_on(card, state, survey.ports)
        if pending.values:
            finding = still_pending(pending, failed_methods(pending, state, survey.system.boot_id), has_reset(card))
            # Old firmware still carries traffic; a port in the wrong mode does not.
            stored = {each.connector: each.next_boot for each in state.link_types or ()}
            awaited = any(
                port.card == card.pci and not in_mode(port, mode) and stored.get(port.connector) == mode
                for port, mode, _ in host.ports_with_modes
            )
            yield finding._replace(severity=ERROR) if awaited else finding
        elif state.journal.unsettled and (lost := lost_link(survey.ports, card.pci, state.journal.links)):
            yield lost
