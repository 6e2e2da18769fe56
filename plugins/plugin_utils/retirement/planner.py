"""Plans the retire stage: other hosts first, then the standbys, and the masters last."""

from ...module_utils.finding import ERROR, WHOLE_HOST, Finding
from ...module_utils.retirement import no_successor
from ..fabric.masters import is_master
from ..fabric.members import managers
from ..fabric.standbys import unknown_standbys
from ..fabric.variables import MANAGERS
from ..plan import Plan, Step
from ..rack import Rack

STAGE = "retire"


def plan_retirement(rack: Rack, plan: Plan) -> None:
    if rack.goal != "retire":
        return
    running = sorted((host for host in rack.working() if host.survey.opensm.processes), key=is_master)
    hands_over = any(is_master(host) and host.settings.activation_last_manager != "allow" for host in running)
    if hands_over and (obstacle := _against_handover(rack)):
        for host in running:
            plan.refuse(host.name, obstacle)
        running = []
    others = [host for host in rack.working() if not host.survey.opensm.processes]
    for host in (*others, *running):
        options = {"last_manager": host.settings.activation_last_manager, "sm_timeout": host.settings.sm_timeout}
        plan.add(STAGE, host.name, Step("retire", options, resurvey="never"))
    plan.batches[STAGE] = [[host.name for host in others], *([host.name] for host in running)]


def _against_handover(rack: Rack) -> Finding | None:
    """The module takes any standby for a successor, and one that is not Linkup's would not have the partitions."""
    if all(name in rack.hosts or name in rack.lost for name in managers(rack.inventory)):
        return no_successor(WHOLE_HOST, f"no host of {MANAGERS} would be left")
    strangers = (finding for _, finding in unknown_standbys(rack) if finding.severity == ERROR)
    return next((finding._replace(subject=WHOLE_HOST) for finding in strangers), None)
