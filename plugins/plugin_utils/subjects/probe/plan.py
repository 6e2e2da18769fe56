"""Plans the prove stage."""

from typing import Any

from ....module_utils.base.plain import plain
from ....module_utils.devices import port_record
from ....module_utils.subjects.probe.api import PROBE, ProbeArgs
from ...core.cluster import Cluster, Host
from ...core.plan import Plan, Step
from ...core.settings import Settings
from ..roce.api import addresses_of, traffic_class
from .loopback import STAGE, early_probes
from .standalone import SOURCE_DIGEST
from .variables import ProbeSettings

# opensm sweeps every 10 seconds.
SWEEP_SECONDS = 15


def probes(cluster: Cluster) -> bool:
    return cluster.goal == "validate" or not cluster.check_mode


def may_change(cluster: Cluster, plan: Plan) -> bool:
    """Whether the probe may find other ports than the surveys show."""
    return cluster.changed or bool(plan.steps.keys() - {STAGE})


def probe_args(settings: ProbeSettings) -> ProbeArgs:
    return ProbeArgs(
        ports=settings.ports_option,
        recorded=True,
        link_checks=False,
        for_peers=settings.probe_level != "quick",
        level="peer" if settings.probe_level == "fabric" else settings.probe_level or "quick",
        duration=settings.probe_duration,
        timeout=settings.probe_timeout,
        user=settings.probe_user,
        addresses=addresses_of(settings),
        traffic_class=traffic_class(settings),
    )


def quick_probe(settings: Settings) -> dict[str, Any] | None:
    """What a run's first survey runs in advance. It leaves the levels that stream data to the prove stage."""
    args = probe_args(ProbeSettings.of(settings))
    if args.level not in ("quick", "peer"):
        return None
    return {"options": plain(args), "source": SOURCE_DIGEST, "record": port_record.PATH}


def plan_probes(cluster: Cluster, plan: Plan) -> None:
    if not probes(cluster):
        return
    has_sm = any(
        port.is_infiniband and port.state in ("ARMED", "ACTIVE")
        for host in cluster.hosts.values()
        for port in host.survey.ports
    )
    done = {} if may_change(cluster, plan) else early_probes(cluster)
    for host in cluster.hosts.values():
        if not host.wanted_ports or host.name in done:
            continue
        args = probe_args(ProbeSettings.of(host.settings))._replace(wait=_seconds_to_wait(cluster, host, has_sm))
        is_steady = not (cluster.changed or host.recorded.missing) and all(
            wanted.port.is_active for wanted in host.wanted_ports
        )
        plan.add(STAGE, host.name, Step(PROBE, args, resurvey="if-changed" if is_steady else "always"))


def _seconds_to_wait(cluster: Cluster, host: Host, has_sm: bool) -> int:
    """A change on any host can move this one's ports: it may be the subnet manager, or the far end of the cable."""
    longest = ProbeSettings.of(host.settings).probe_wait
    if cluster.changed:
        return longest
    awaits_sweep = has_sm and any(wanted.port.state in ("INIT", "ARMED") for wanted in host.wanted_ports)
    return min(longest, SWEEP_SECONDS) if awaits_sweep and cluster.goal != "validate" else 0
