"""Plans the drivers stage."""

from ...module_utils.drivers.compare import compare
from ...module_utils.finding import Refusal
from ..plan import Plan, Step
from ..rack import Rack

STAGE = "drivers"


def plan_drivers(rack: Rack, plan: Plan) -> None:
    if rack.goal != "provision":
        return
    for name in rack.images:
        settings = rack.inventory.hosts[name]
        options = {"cards": settings.cards, "device_names": settings.device_names}
        change = f"prepare the image for {', '.join(settings.cards)}, starting and loading nothing"
        plan.add(STAGE, name, Step("drivers", options, [change], resurvey="never"))
    for host in rack.working():
        if not host.survey.cards:
            continue
        survey, device_names = host.survey, host.settings.device_names
        try:
            changes = compare(survey.system, survey.cards, survey.stack, device_names).describe()
        except Refusal as refusal:
            # Mending the kernel may bring the modules back, and the plan is made anew after it.
            if not (refusal.finding.code == "modules-missing-for-kernel" and plan.has_work("kernel", host.name)):
                plan.refuse(host.name, refusal.finding)
            continue
        if changes:
            plan.add(STAGE, host.name, Step("drivers", {"device_names": device_names}, changes))
