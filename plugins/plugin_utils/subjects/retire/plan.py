"""Plans the retire stage: other hosts first, then the standbys, and the masters last."""

from ....module_utils.base.finding import ERROR, WHOLE_HOST, Finding
from ....module_utils.subjects.opensm.facts import OPENSM_FACTS
from ....module_utils.subjects.retire.apply import no_successor
from ...core.cluster import Cluster
from ...core.plan import Plan, Step
from ..opensm.masters import is_master
from ..opensm.members import sm_hosts
from ..opensm.standbys import unknown_standbys
from ..opensm.variables import SM_GROUP

STAGE = "retire"


def plan_retirement(cluster: Cluster, plan: Plan) -> None:
    if cluster.goal != "retire":
        return
    running = sorted((host for host in cluster.working() if OPENSM_FACTS.of(host.survey).processes), key=is_master)
    hands_over = any(is_master(host) and host.settings.activation_last_manager != "allow" for host in running)
    if hands_over and (obstacle := _against_handover(cluster)):
        for host in running:
            plan.refuse(host.name, obstacle)
        running = []
    others = [host for host in cluster.working() if not OPENSM_FACTS.of(host.survey).processes]
    for host in (*others, *running):
        options = {"last_manager": host.settings.activation_last_manager, "sm_timeout": host.settings.sm_timeout}
        plan.add(STAGE, host.name, Step("retire", options, resurvey="never"))
    plan.batches[STAGE] = [[host.name for host in others], *([host.name] for host in running)]


def _against_handover(cluster: Cluster) -> Finding | None:
    """The module takes any standby for a successor, and one that is not Linkup's would not have the partitions."""
    if all(name in cluster.hosts or name in cluster.lost for name in sm_hosts(cluster.inventory)):
        return no_successor(WHOLE_HOST, f"no host of {SM_GROUP} would be left")
    strangers = (finding for _, finding in unknown_standbys(cluster) if finding.severity == ERROR)
    return next((finding._replace(subject=WHOLE_HOST) for finding in strangers), None)
