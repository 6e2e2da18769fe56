"""Plans the drivers stage."""

from ....module_utils.base.finding import Refusal
from ....module_utils.subjects.drivers.compare import compare
from ....module_utils.subjects.drivers.facts import DRIVER_FACTS
from ...core.cluster import Cluster
from ...core.plan import Plan, Step

STAGE = "drivers"


def plan_drivers(cluster: Cluster, plan: Plan) -> None:
    if cluster.goal != "provision":
        return
    for name in cluster.images:
        settings = cluster.inventory.hosts[name]
        options = {"cards": settings.cards, "device_names": settings.device_names}
        change = f"prepare the image for {', '.join(settings.cards)}, starting and loading nothing"
        plan.add(STAGE, name, Step("drivers", options, [change], resurvey="never"))
    for host in cluster.working():
        if not host.survey.cards:
            continue
        survey, device_names = host.survey, host.settings.device_names
        try:
            changes = compare(survey.system, survey.cards, DRIVER_FACTS.of(survey), device_names).describe()
        except Refusal as refusal:
            # Mending the kernel may bring the modules back, and the plan is made anew after it.
            if not (refusal.finding.code == "modules-missing-for-kernel" and plan.has_work("kernel", host.name)):
                plan.refuse(host.name, refusal.finding)
            continue
        if changes:
            plan.add(STAGE, host.name, Step("drivers", {"device_names": device_names}, changes))
