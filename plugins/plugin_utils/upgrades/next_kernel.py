"""Plans the mending of kernels, and reports what the next boot would lose."""

from ...module_utils.finding import Finding
from ...module_utils.kernels.compare import mends, next_boot_findings
from ..plan import Plan, Step
from ..rack import Host, Rack

STAGE = "kernel"


def plan_mends(rack: Rack, plan: Plan) -> None:
    if rack.goal != "provision":
        return
    for host in rack.working():
        survey = host.survey
        due = mends(survey.system, survey.cards, survey.kernels)
        if due and survey.system.family and not host.results_of("kernel"):
            plan.add(STAGE, host.name, Step("kernel", changes=list(map(str, due))))


def next_boot(host: Host) -> list[Finding]:
    survey = host.survey
    is_same = survey.kernels.next is not None and survey.kernels.next.release == survey.system.kernel
    if is_same and not all(card.devices for card in survey.cards):
        # The drivers' rules already say what is wrong with this kernel.
        return []
    return next_boot_findings(survey.system, survey.cards, survey.stack, survey.kernels)
