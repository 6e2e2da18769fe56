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
        cards = rack.inventory.hosts[name].cards
        change = f"prepare the image for {', '.join(cards)}, starting and loading nothing"
        plan.add(STAGE, name, Step("drivers", {"cards": cards}, [change], resurvey="never"))
    for host in rack.working():
        if not host.survey.cards:
            continue
        try:
            changes = compare(host.survey.system, host.survey.cards, host.survey.stack).describe()
        except Refusal as refusal:
            # Mending the kernel may bring the modules back, and the plan is made anew after it.
            if not (refusal.finding.code == "modules-missing-for-kernel" and plan.has_work("kernel", host.name)):
                plan.refuse(host.name, refusal.finding)
            continue
        if changes:
            plan.add(STAGE, host.name, Step("drivers", changes=changes))
