"""Plans the retire stage: other hosts first, then the standbys, and the masters last."""

from ...module_utils.finding import WHOLE_HOST
from ...module_utils.retirement import no_successor
from ..fabric.masters import is_master
from ..fabric.members import managers
from ..fabric.variables import MANAGERS
from ..plan import Plan, Step
from ..rack import Rack

STAGE = "retire"


def plan_retirement(rack: Rack, plan: Plan) -> None:
    if rack.goal != "retire":
        return
    staying = [name for name in managers(rack.inventory) if name not in rack.hosts and name not in rack.lost]
    running = sorted((host for host in rack.working() if host.survey.opensm.processes), key=is_master)
    # A standby that is not Linkup's does not count: it would take over without the partitions.
    if not staying and any(is_master(host) and host.settings.activation_last_manager != "allow" for host in running):
        for host in running:
            plan.refuse(host.name, no_successor(WHOLE_HOST, f"no host of {MANAGERS} would be left"))
        running = []
    others = [host for host in rack.working() if not host.survey.opensm.processes]
    for host in (*others, *running):
        options = {"last_manager": host.settings.activation_last_manager, "sm_timeout": host.settings.sm_timeout}
        plan.add(STAGE, host.name, Step("retire", options, resurvey="never"))
    plan.batches[STAGE] = [[host.name for host in others], *([host.name] for host in running)]
