"""Plans the drivers stage."""

from ...module_utils.drivers.compare import compare
from ...module_utils.finding import Refusal
from ..plan import Plan, Step
from ..rack import Rack

STAGE = "drivers"


def plan_drivers(rack: Rack, plan: Plan) -> None:
    if rack.goal != "provision":
        return
    for host in rack.working():
        if not host.survey.cards:
            continue
        try:
            changes = compare(host.survey.system, host.survey.cards, host.survey.stack).describe()
        except Refusal as refusal:
            plan.refuse(host.name, refusal.finding)
            continue
        if changes:
            plan.add(STAGE, host.name, Step("drivers", changes=changes))
