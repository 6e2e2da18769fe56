"""Plans the repair of the running and the next kernel's modules."""

from ....module_utils.subjects.kernel.api import KERNEL, KERNEL_FACTS, repairs
from ...core.cluster import Cluster
from ...core.plan import Plan, Step

STAGE = "kernel"


def plan_repairs(cluster: Cluster, plan: Plan) -> None:
    if cluster.goal != "provision":
        return
    for host in cluster.working():
        survey = host.survey
        due = repairs(survey.system, survey.cards, KERNEL_FACTS.of(survey))
        if due and survey.system.family and not host.results_of(KERNEL):
            plan.add(STAGE, host.name, Step(KERNEL, changes=[repair.as_change() for repair in due]))
