"""Finds what a run that was cut off has left undone on a host."""

from ...module_utils.base.finding import WHOLE_HOST, Finding
from ...module_utils.base.operations import Change
from ...module_utils.maintenance.cards import CARD_FACTS
from ...module_utils.maintenance.drain import RESUME
from ...module_utils.maintenance.links import lost_link
from ..core.cluster import Host
from ..core.pending import Activator
from ..core.plan import Step
from .attempt import Resume
from .proof import is_whole
from .variables import RolloutSettings


def lost_links(host: Host) -> list[Finding]:
    """The links that are not back from a restart that Linkup made, in this run or an earlier one."""
    restarted = {pci: card.journal for pci, card in CARD_FACTS.of(host.survey).cards.items() if card.journal.unsettled}
    return [lost for pci, journal in restarted.items() if (lost := lost_link(host.survey.ports, pci, journal.links))]


def needs_resume(host: Host) -> bool:
    return (
        CARD_FACTS.of(host.survey).drained
        and bool(RolloutSettings.of(host.settings).activation_resume)
        and is_whole(host)
    )


def resume_steps(host: Host, activator: Activator) -> list[Step]:
    command = RolloutSettings.of(host.settings).activation_resume
    if not command:
        return []
    step = activator.resume(command)
    line = Change(RESUME, WHOLE_HOST, "resume the host, which an earlier run left drained")
    changes = [line] if CARD_FACTS.of(host.first_survey).drained else []
    return [Resume(step.operation, step.args, changes, resurvey="never")]
