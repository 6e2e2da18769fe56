"""What each manager should have, and the work that takes it there."""

from dataclasses import dataclass
from typing import Any

from ....module_utils.base.finding import Refusal
from ....module_utils.subjects.opensm import binding, compare, layouts, options
from ....module_utils.subjects.opensm.facts import OPENSM_FACTS
from ....module_utils.subjects.opensm.wanted import Wanted
from ...core.cluster import Cluster, Host
from ...core.plan import Plan, Step
from ...core.settings import Settings
from . import masters, render, running
from .deployment import Deployment
from .members import sm_hosts

MODULE = "opensm"
# Managers may differ in these.
_OWN_OPTIONS = {"sm_priority", "guid", "log_file"}
_RENDERED = ("options", "secrets", "partitions", "partitions_stated", "known_guids", "stated")


@dataclass(frozen=True)
class Work:
    host: Host
    wanted: Wanted
    difference: compare.Difference

    @property
    def changes_partitions(self) -> bool:
        return any(change.path == self.difference.layout.partitions for change in self.difference.files)

    @property
    def changes_shared_options(self) -> bool:
        changes = (change for change in self.difference.files if layouts.is_option_file(change.path))
        names = (options.changed(options.parse(old), options.parse(new)) for _, old, new in changes)
        # Where no option shows a change, a secret key has gone.
        in_files = any(not changed or set(changed) - _OWN_OPTIONS for changed in names)
        return in_files or any(layouts.is_prefix_drop_in(change.path) for change in self.difference.files)

    @property
    def changes_what_sms_share(self) -> bool:
        return self.changes_partitions or self.changes_shared_options

    @property
    def turn(self) -> tuple[bool, int]:
        """The master goes last, whatever its priority."""
        return masters.is_master(self.host), options.number(options.parse(self.wanted.options)["sm_priority"]) or 0

    def step(self) -> Step:
        return Step(MODULE, module_options(self.host.settings, self.wanted), self.difference.describe())


def module_options(settings: Settings, wanted: Wanted) -> dict[str, Any]:
    rendered = {name: getattr(wanted, name) for name in _RENDERED}
    return {
        "state": "reloaded" if wanted.reload else "started",
        "rendered": {
            **rendered,
            "ports": settings.ports_option,
            "prefixes": [[match.as_option(), hex(prefix)] for match, prefix in wanted.prefixes],
            "prefixes_in_use": [hex(prefix) for prefix in wanted.prefixes_in_use],
        },
        "sm_ports": [match.as_option() for match in wanted.ports],
        "sm_adopt": wanted.adopt,
        "sm_inbox_on_ndr": settings.sm_inbox_on_ndr,
        "sm_timeout": settings.sm_timeout,
    }


def revealed(arguments: dict[str, Any]) -> dict[str, Any]:
    """The module's options as they are sent. It marks the keys no_log."""
    rendered = arguments["rendered"]
    return {**arguments, "rendered": {**rendered, "secrets": rendered["secrets"].reveal()}}


def wanted_of(settings: Settings, position: int, deployment: Deployment) -> Wanted:
    hosts = deployment.cluster.hosts.values()
    return Wanted(
        *render.opensm_conf(settings, position),
        partitions=deployment.text,
        partitions_stated=deployment.stated,
        known_guids=deployment.known.text() if any(deployment.known.hosts.values()) else None,
        ports=masters.port_matches(settings),
        requests=settings.port_requests,
        adopt=settings.sm_adopt,
        inbox_on_ndr=settings.sm_inbox_on_ndr == "allow",
        stated=list(settings.sm_options),
        prefixes=[(match.as_match(), entry.prefix) for entry in settings.sm_subnet_prefixes for match in entry.ports],
        prefixes_in_use=sorted({prefix for host in hosts for prefix in OPENSM_FACTS.of(host.survey).prefixes.values()}),
    )


def find_work(cluster: Cluster, plan: Plan, deployment: Deployment, pending: set[str]) -> list[Work]:
    """For each manager that can be changed, also one with nothing to do. The plan is told why the others cannot."""
    works = []
    owners, mismatched = masters.Owners(cluster, deployment.guids_of), _masters_with_wrong_keys(cluster, deployment)
    for position, name in enumerate(sm_hosts(cluster.inventory)):
        host = cluster.hosts.get(name)
        if host is None or host.failed:
            continue
        wanted, seen = wanted_of(host.settings, position, deployment), masters.as_sm_host(host)
        if not wanted.candidates(seen.adapters):
            names = ", ".join(rule.name for rule in deployment.rules)
            later = f"run opensm, with the partitions {names}, once an InfiniBand port is up"
            plan.note(name, later if name in pending else f"no opensm: {binding.no_port(seen.adapters).seen}")
            continue
        try:
            difference = compare.compare(seen, wanted)
            # The files are right and the ports are not, as when someone put a file back and sent no signal.
            idle = not difference.describe() and not host.results_of(MODULE)
            if idle and any(port.guid in mismatched for port in difference.ports):
                wanted = wanted._replace(reload=True)
                difference = compare.compare(seen, wanted)
        except Refusal as refusal:
            plan.refuse(name, refusal.finding)
            continue
        obstacles = list(masters.in_the_way(host, difference.contenders, owners))
        if difference.contenders and not deployment.stated and (danger := running.would_open(host, wanted, cluster)):
            obstacles.append(danger)
        for finding in obstacles:
            plan.refuse(name, finding)
        if not obstacles:
            works.append(Work(host, wanted, difference))
    return works


def is_up_to_date(host: Host, wanted: Wanted) -> bool:
    try:
        difference = compare.compare(masters.as_sm_host(host), wanted)
    except Refusal:
        return False
    return wanted.partitions == OPENSM_FACTS.of(host.survey).files.get(difference.layout.partitions) and not (
        Work(host, wanted, difference).changes_what_sms_share
    )


def _masters_with_wrong_keys(cluster: Cluster, deployment: Deployment) -> set[str]:
    """The GUIDs of the masters under which a port holds other keys than the inventory gives it."""
    return {
        master.guid
        for host in (cluster.hosts.values() if deployment.stated else ())
        for port in host.survey.ports
        if (master := OPENSM_FACTS.of(host.survey).masters.get(port.name))
        and not port.virtual
        and deployment.mismatch(port)
    }
