"""Reports what the next boot would lose."""

from ....module_utils.base.finding import Finding
from ....module_utils.subjects.kernel.api import KERNEL_FACTS, boot_findings
from ...core.cluster import Host


def next_boot(host: Host) -> list[Finding]:
    survey, facts = host.survey, KERNEL_FACTS.of(host.survey)
    is_same = facts.next is not None and facts.next.release == survey.system.kernel
    if is_same and not all(card.devices for card in survey.cards):
        # The drivers' rules already say what is wrong with this kernel.
        return []
    return boot_findings(survey.system, survey.cards, facts)
