"""Plans the mending of kernels, and reports what the next boot would lose."""

from ....module_utils.base.finding import Finding
from ....module_utils.subjects.drivers.facts import DRIVER_FACTS
from ....module_utils.subjects.kernel.compare import mends, next_boot_findings
from ....module_utils.subjects.kernel.facts import KERNEL_FACTS
from ...core.cluster import Cluster, Host
from ...core.plan import Plan, Step

STAGE = "kernel"


def plan_mends(cluster: Cluster, plan: Plan) -> None:
    if cluster.goal != "provision":
        return
    for host in cluster.working():
        survey = host.survey
        due = mends(survey.system, survey.cards, KERNEL_FACTS.of(survey))
        if due and survey.system.family and not host.results_of("kernel"):
            plan.add(STAGE, host.name, Step("kernel", changes=list(map(str, due))))


def next_boot(host: Host) -> list[Finding]:
    survey = host.survey
    is_same = KERNEL_FACTS.of(survey).next is not None and KERNEL_FACTS.of(survey).next.release == survey.system.kernel
    if is_same and not all(card.devices for card in survey.cards):
        # The drivers' rules already say what is wrong with this kernel.
        return []
    return next_boot_findings(survey.system, survey.cards, DRIVER_FACTS.of(survey), KERNEL_FACTS.of(survey))
