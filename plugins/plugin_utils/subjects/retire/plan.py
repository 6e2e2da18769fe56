"""Plans the retire stage: other hosts first, then the standbys, and the masters last."""

from ....module_utils.base.finding import ERROR, WHOLE_HOST, Finding
from ....module_utils.subjects.opensm.api import no_successor
from ....module_utils.subjects.retire.api import RETIRE, RetireArgs
from ...core.cluster import Cluster, Host
from ...core.plan import Plan, Step
from ...rollout.variables import RolloutSettings
from ..opensm.api import SM_GROUP, OpensmSettings, as_sm_host, is_master, sm_hosts, unknown_standbys, unlisted_fabrics

STAGE = "retire"


def plan_retirement(cluster: Cluster, plan: Plan) -> None:
    running = sorted(filter(_runs_linkups_opensm, cluster.working()), key=is_master)
    hands_over = any(is_master(host) and _arguments(host).last_manager != "allow" for host in running)
    if hands_over and (obstacle := _against_handover(cluster)):
        for host in running:
            plan.refuse(host.name, obstacle)
        running = []
    others = [host for host in cluster.working() if not _runs_linkups_opensm(host)]
    for host in (*others, *running):
        plan.add(STAGE, host.name, Step(RETIRE, _arguments(host), resurvey="never"))
    plan.batches[STAGE] = [[host.name for host in others], *([host.name] for host in running)]


def _runs_linkups_opensm(host: Host) -> bool:
    sm_host = as_sm_host(host)
    return bool(sm_host.facts.processes) and sm_host.is_in_service


def _arguments(host: Host) -> RetireArgs:
    settings = host.settings
    return RetireArgs(RolloutSettings.of(settings).activation_last_manager, OpensmSettings.of(settings).sm_timeout)


def _against_handover(cluster: Cluster) -> Finding | None:
    """Checks who would take over. The module accepts any standby, but a foreign one would lack the partitions."""
    if all(name in cluster.hosts or name in cluster.lost for name in sm_hosts(cluster.inventory)):
        return no_successor(WHOLE_HOST, f"no host of {SM_GROUP} would be left")
    foreign = [finding for _, finding in unknown_standbys(cluster) if finding.severity == ERROR]
    unchecked = [
        finding
        for name, finding in unlisted_fabrics(cluster)
        if OpensmSettings.of(cluster.hosts[name].settings).sm_foreign_master == "refuse"
    ]
    return next((finding._replace(subject=WHOLE_HOST, severity=ERROR) for finding in (*foreign, *unchecked)), None)
