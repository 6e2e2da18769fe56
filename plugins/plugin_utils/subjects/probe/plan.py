"""Plans the prove stage."""

from ...core.cluster import Cluster, Host
from ...core.plan import Plan, Step
from .crossing import may_cross

STAGE = "prove"
# opensm sweeps every 10 seconds.
SWEEP_SECONDS = 15


def probes(cluster: Cluster) -> bool:
    return cluster.goal == "validate" or not cluster.check_mode


def plan_probes(cluster: Cluster, plan: Plan) -> None:
    if not probes(cluster):
        return
    managed = any(
        port.is_infiniband and port.state in ("ARMED", "ACTIVE")
        for host in cluster.hosts.values()
        for port in host.survey.ports
    )
    for host in cluster.hosts.values():
        if not host.wanted_ports:
            continue
        settings = host.settings
        options = {
            "ports": settings.ports_option,
            "recorded": True,
            "link_checks": False,
            "level": settings.probe_level or "quick",
            "for_peers": may_cross(host),
            "duration": settings.probe_duration,
            "wait": _seconds_to_wait(cluster, host, managed),
            "timeout": settings.probe_timeout,
            "user": settings.probe_user,
        }
        settled = not (cluster.changed or host.recorded.missing) and all(
            wanted.port.is_active for wanted in host.wanted_ports
        )
        plan.add(STAGE, host.name, Step("probe", options, resurvey="if-changed" if settled else "always"))


def _seconds_to_wait(cluster: Cluster, host: Host, managed: bool) -> int:
    """A change on any host can move this one's ports: it may be the subnet manager, or the far end of the cable."""
    if cluster.changed:
        return host.settings.probe_wait
    awaits_sweep = managed and any(wanted.port.state in ("INIT", "ARMED") for wanted in host.wanted_ports)
    return min(host.settings.probe_wait, SWEEP_SECONDS) if awaits_sweep and cluster.goal != "validate" else 0
