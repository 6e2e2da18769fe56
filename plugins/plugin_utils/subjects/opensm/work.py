"""Each SM host's desired state, and the work that it needs."""

from dataclasses import dataclass
from typing import Any

from ....module_utils.base.finding import Refusal
from ....module_utils.subjects.opensm import binding, compare, layouts, options
from ....module_utils.subjects.opensm.api import CONFIGURE_SM, OPENSM_FACTS, ConfigureArgs, Rendered
from ....module_utils.subjects.opensm.wanted import Wanted
from ...core.cluster import Cluster, Host
from ...core.plan import Plan, Step
from ...core.settings import Settings
from . import masters, render, running
from .deployment import Deployment
from .members import sm_hosts
from .variables import OpensmSettings

# SMs may differ in these.
_OWN_OPTIONS = {"sm_priority", "guid", "log_file"}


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
    def order(self) -> tuple[bool, int]:
        """The master goes last, whatever its priority."""
        return masters.is_master(self.host), options.number(options.parse(self.wanted.options)["sm_priority"]) or 0

    def step(self) -> Step:
        return Step(CONFIGURE_SM, arguments_of(self.host.settings, self.wanted), self.difference.changes())


def arguments_of(settings: Settings, wanted: Wanted) -> ConfigureArgs:
    own = OpensmSettings.of(settings)
    return ConfigureArgs(
        state="reloaded" if wanted.reload else "started",
        rendered=Rendered(
            options=wanted.options,
            secrets=wanted.secrets,
            partitions=wanted.partitions,
            partitions_stated=wanted.partitions_stated,
            known_guids=wanted.known_guids,
            ports=settings.ports_option,
            stated=list(wanted.stated),
            prefixes=[[match.as_option(), hex(prefix)] for match, prefix in wanted.prefixes],
            prefixes_in_use=[hex(prefix) for prefix in wanted.prefixes_in_use],
        ),
        sm_ports=[match.as_option() for match in wanted.ports],
        sm_adopt=wanted.adopt,
        sm_inbox_on_ndr=own.sm_inbox_on_ndr,
        sm_timeout=own.sm_timeout,
    )


def revealed(arguments: dict[str, Any]) -> dict[str, Any]:
    """The module's options as they are sent. It marks the keys no_log."""
    rendered = arguments["rendered"]
    return {**arguments, "rendered": {**rendered, "secrets": rendered["secrets"].reveal()}}


def wanted_of(host_settings: Settings, position: int, deployment: Deployment) -> Wanted:
    settings = OpensmSettings.of(host_settings)
    return Wanted(
        *render.opensm_conf(settings, position, deployment.needed_options(position)),
        partitions=deployment.text,
        partitions_stated=deployment.stated,
        known_guids=deployment.known_text,
        ports=masters.port_matches(settings),
        requests=settings.port_requests,
        adopt=settings.sm_adopt,
        inbox_on_ndr=settings.sm_inbox_on_ndr == "allow",
        stated=list(settings.sm_options),
        prefixes=[(match.as_match(), entry.prefix) for entry in settings.sm_subnet_prefixes for match in entry.ports],
        prefixes_in_use=deployment.prefixes_in_use,
    )


def find_work(cluster: Cluster, plan: Plan, deployment: Deployment, pending: set[str]) -> list[Work]:
    """The work of each SM host that can be changed, even if it is none. Refusals are added to the plan."""
    works = []
    owners, mismatched = cluster.once(masters.Owners), _masters_with_wrong_keys(cluster, deployment)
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
            idle = not difference.changes() and not host.results_of(CONFIGURE_SM)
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
    """The GUIDs of the masters under which a port has other P_Keys than the inventory gives it."""
    return {
        master.guid
        for name, port_name in deployment.mismatches
        if (master := OPENSM_FACTS.of(cluster.hosts[name].survey).masters.get(port_name))
        if not any(port.virtual for port in cluster.hosts[name].survey.ports if port.name == port_name)
    }
