"""Finds each fabric's master SM, and whether it is a host of subnet_managers."""

from collections.abc import Iterator, Sequence

from ....module_utils.base.finding import ERROR, INFO, WARNING, Finding
from ....module_utils.devices.adapters import Adapters
from ....module_utils.devices.ports import Port
from ....module_utils.devices.selection import Match
from ....module_utils.subjects.opensm import binding
from ....module_utils.subjects.opensm.facts import MASTER, OPENSM_FACTS, Process, SmInfo
from ....module_utils.subjects.opensm.host import Host as SmHost
from ...core.cluster import Cluster, Host
from ...core.port_variables import PortMatch
from ...core.settings import Settings
from .deployment import Deployment
from .members import partitions_stated, sm_hosts
from .variables import OpensmSettings


class Owners:
    """Finds the host that an SM runs on."""

    def __init__(self, cluster: Cluster) -> None:
        guids_of = Deployment.of(cluster).guids_of
        self.hosts = {guid: name for name, guids in guids_of.items() for guid in guids}
        self._cluster, self._sms = cluster, set(sm_hosts(cluster.inventory))
        # A surveyed host that shows no port cannot be the master.
        self._all_known = self._sms - cluster.hosts.keys() <= guids_of.keys()

    def foreign_owner(self, master: SmInfo) -> str | None:
        """Describes the owner of a foreign SM. None if it is, or may be, a host of subnet_managers."""
        owner = self.hosts.get(master.guid)
        if owner is None:
            return "a switch, UFM or a host outside this run" if self._all_known else None
        host = self._cluster.hosts.get(owner) if self._cluster.goal == "provision" else None
        retiring = host and as_sm_host(host).is_in_service
        return None if owner in self._sms or retiring else f"{owner}, which is not in subnet_managers"


def as_sm_host(host: Host) -> SmHost:
    return SmHost(host.survey.system, Adapters(host.survey.cards, host.survey.ports), OPENSM_FACTS.of(host.survey))


def port_matches(settings: Settings) -> list[Match]:
    """The matches of rdma_sm_ports, or else of rdma_ports. An empty list allows every port that is not excluded."""
    from_ports = [
        entry.match or PortMatch() for entry in settings.ports if entry.mode != "eth" and entry.as_request().wants_rdma
    ]
    return [match.as_match() for match in OpensmSettings.of(settings).sm_ports or from_ports]


def allowed_ports(host: Host) -> list[Port]:
    return binding.candidates(as_sm_host(host).adapters, port_matches(host.settings), host.settings.port_requests)


def bound_guids(host: Host) -> set[str | None]:
    """The ports that opensm runs on."""
    return {_bound_guid(host, process) for process in OPENSM_FACTS.of(host.survey).processes or ()}


def instances(host: Host) -> list[tuple[Port, Process]]:
    ports = {port.guid: port for port in host.survey.ports if port.is_infiniband and port.guid}
    bound = ((_bound_guid(host, process), process) for process in OPENSM_FACTS.of(host.survey).processes or ())
    return [(ports[guid], process) for guid, process in bound if guid in ports]


def _bound_guid(host: Host, process: Process) -> str | None:
    """An opensm that was given no GUID takes the first port with a link."""
    return process.guid or next((port.guid for port in host.survey.ports if port.is_infiniband and port.has_link), None)


def master_of(host: Host, port: Port) -> str | None:
    """The GUID of the master SM that answered this port."""
    master = OPENSM_FACTS.of(host.survey).masters.get(port.name)
    return master.guid if master else None


def is_master(host: Host) -> bool:
    return any(map(as_sm_host(host).is_master_on, host.survey.ports))


def is_fresh(cluster: Cluster) -> bool:
    """Whether the fabric is new: no opensm ran when this run began, and no foreign SM answers."""
    hosts = [cluster.hosts[name] for name in sm_hosts(cluster.inventory) if name in cluster.hosts]
    own = {port.guid for host in hosts for port in host.survey.ports}
    answering = {master.guid for host in hosts for master in OPENSM_FACTS.of(host.survey).masters.values() if master}
    return answering <= own and not any(OPENSM_FACTS.of(host.first_survey).processes for host in hosts)


def in_the_way(host: Host, contenders: Sequence[Port], owners: Owners) -> Iterator[Finding]:
    """Finds foreign masters. An opensm with a higher priority would take their fabric and replace its partitions."""
    for port in contenders if OpensmSettings.of(host.settings).sm_foreign_master == "refuse" else ():
        master = OPENSM_FACTS.of(host.survey).masters.get(port.name)
        if master and (who := owners.foreign_owner(master)):
            yield _foreign(port, master, who, ERROR)


def foreign_masters(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    """Reports each foreign master once, on an SM host if there is one."""
    names = sm_hosts(cluster.inventory)
    hosts = [cluster.hosts[name] for name in names if name in cluster.hosts] if names else list(cluster.hosts.values())
    sightings: dict[str, tuple[Host, Port, SmInfo]] = {}
    for host in hosts:
        for port in allowed_ports(host):
            master = OPENSM_FACTS.of(host.survey).masters.get(port.name)
            if master and any(wanted.port == port for wanted in host.wanted_ports):
                sightings.setdefault(master.guid, (host, port, master))
    if not sightings:
        return
    owners = cluster.once(Owners)
    for host, port, master in sightings.values():
        who = owners.foreign_owner(master)
        if who and names:
            enforced = (
                partitions_stated(cluster.inventory) and OpensmSettings.of(host.settings).sm_foreign_master == "refuse"
            )
            yield host.name, _foreign(port, master, who, ERROR if enforced else WARNING)
        elif who and len(cluster.hosts) == len(cluster.inventory.hosts) > 1 and master.guid not in owners.hosts:
            finding = _foreign(port, master, who, INFO)
            yield host.name, finding._replace(wanted="a master", fix="nothing; the cluster is proven against it")


def two_masters(host: Host) -> Iterator[Finding]:
    facts = OPENSM_FACTS.of(host.survey)
    for name, local in facts.local.items():
        other = facts.masters.get(name)
        if local and other and local.state == other.state == MASTER and local.guid != other.guid:
            seen = f"opensm is master here, and so is {other.guid}, which last set this port up"
            fix = "give both the same sm_key, or stop one of them"
            yield Finding("sm-two-masters", name, seen, "one master", fix)


def _foreign(port: Port, master: SmInfo, who: str, severity: str) -> Finding:
    return Finding(
        "foreign-sm",
        port.name,
        f"the master SM is {master.guid} at priority {master.priority}: {who}",
        "a master from subnet_managers",
        "stop that SM, or empty subnet_managers to rely on it, or set rdma_sm_foreign_master: allow to compete",
        severity,
    )
