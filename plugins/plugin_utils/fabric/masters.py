"""Who rules each fabric, and whether it is one of the inventory's managers."""

from collections.abc import Iterator, Mapping, Sequence

from ...module_utils.finding import ERROR, INFO, WARNING, WHOLE_HOST, Finding
from ...module_utils.opensm import binding, compare, rules_file
from ...module_utils.opensm.evidence import MASTER, Manager
from ...module_utils.survey.adapters import Adapters
from ...module_utils.survey.ports import Port
from ..rack import Host, Rack
from . import known
from .members import managers, partitions_stated


def as_manager(host: Host) -> compare.Host:
    return compare.Host(host.survey.system, Adapters(host.survey.cards, host.survey.ports), host.survey.opensm)


def is_fresh(rack: Rack) -> bool:
    """No manager ran when this run began, and none answers now but those that it has started."""
    hosts = [rack.hosts[name] for name in managers(rack.inventory) if name in rack.hosts]
    own = {port.guid for host in hosts for port in host.survey.ports}
    answering = {master.guid for host in hosts for master in host.survey.opensm.masters.values() if master}
    return answering <= own and not any(host.first_survey.opensm.processes for host in hosts)


def in_the_way(
    host: Host, starting: Sequence[Port], rack: Rack, guids_of: Mapping[str, Sequence[str]]
) -> Iterator[Finding]:
    """An opensm that outranks a switch or UFM would take its fabric, and replace all its partitions."""
    for port in starting if host.settings.sm_foreign_master == "refuse" else ():
        master = host.survey.opensm.masters.get(port.name)
        if master and (who := _stranger(master, rack, guids_of)):
            yield _foreign(port, master, who, ERROR)


def foreign_masters(rack: Rack) -> Iterator[tuple[str, Finding]]:
    """Told once for each master, on a manager if there is one."""
    names = managers(rack.inventory)
    hosts = [rack.hosts[name] for name in names if name in rack.hosts] if names else list(rack.hosts.values())
    sightings: dict[str, tuple[Host, Port, Manager]] = {}
    for host in hosts:
        allowed = [match.as_match() for match in host.settings.sm_ports]
        for port in binding.candidates(as_manager(host).adapters, allowed):
            master = host.survey.opensm.masters.get(port.name)
            if master and any(wanted.port == port for wanted in host.wanted_ports):
                sightings.setdefault(master.guid, (host, port, master))
    if not sightings:
        return
    guids_of = known.port_guids(rack, known.known_guids(rack))
    for host, port, master in sightings.values():
        who = _stranger(master, rack, guids_of)
        if who and names:
            enforced = partitions_stated(rack.inventory) and host.settings.sm_foreign_master == "refuse"
            yield host.name, _foreign(port, master, who, ERROR if enforced else WARNING)
        elif who and len(rack.hosts) == len(rack.inventory.hosts) > 1 and not _owner(master, guids_of):
            finding = _foreign(port, master, who, INFO)
            yield host.name, finding._replace(wanted="a master", fix="nothing; the rack is proven against it")


def two_masters(host: Host) -> Iterator[Finding]:
    facts = host.survey.opensm
    for name, local in facts.local.items():
        other = facts.masters.get(name)
        if local and other and local.state == other.state == MASTER and local.guid != other.guid:
            seen = f"opensm is master here, and so is {other.guid}, which last set this port up"
            fix = "give both the same sm_key, or stop one of them"
            yield Finding("sm-two-masters", name, seen, "one master", fix)


def unequal_managers(rack: Rack) -> Iterator[tuple[str, Finding]]:
    """A standby uses its own partitions.conf from the moment that it takes over."""
    running = [host for host in rack.hosts.values() if host.survey.opensm.processes and host.survey.system.family]
    by_guid = {process.guid: host for host in running for process in host.survey.opensm.processes or ()}
    for host in running:
        bound = {process.guid for process in host.survey.opensm.processes or ()}
        masters = (host.survey.opensm.masters.get(port.name) for port in host.survey.ports if port.guid in bound)
        for master in {by_guid[master.guid].name for master in masters if master and master.guid in by_guid}:
            if _rules_text(host) != _rules_text(rack.hosts[master]):
                seen = f"opensm stands by here with other partitions than the master, {master}"
                fix = "provision with all managers in one run, or stop this one: systemctl disable --now opensm"
                yield host.name, Finding("sm-partitions-differ", WHOLE_HOST, seen, "the same partitions.conf", fix)


def _rules_text(host: Host) -> list[str]:
    """Its words without comments. No file, or Linkup's open one, is the open fabric."""
    text = host.survey.opensm.files.get(as_manager(host).layout.partitions)
    if rules_file.parse_if_ours(text) == rules_file.OPEN_FABRIC:
        return []
    return [word for line in (text or "").splitlines() for word in line.partition("#")[0].split()]


def _owner(master: Manager, guids_of: Mapping[str, Sequence[str]]) -> str | None:
    return next((name for name, guids in guids_of.items() if master.guid in guids), None)


def _stranger(master: Manager, rack: Rack, guids_of: Mapping[str, Sequence[str]]) -> str | None:
    """Who the master is, unless it is or may be one of ours."""
    names, owner = managers(rack.inventory), _owner(master, guids_of)
    if owner is None:
        return None if any(name not in guids_of for name in names) else "a switch, UFM or a host outside this run"
    host = rack.hosts.get(owner)
    retiring = rack.goal == "provision" and host is not None and compare.is_in_service(as_manager(host))
    return None if owner in names or retiring else f"{owner}, which is not in subnet_managers"


def _foreign(port: Port, master: Manager, who: str, severity: str) -> Finding:
    return Finding(
        "foreign-sm",
        port.name,
        f"the fabric is ruled by {master.guid} at priority {master.priority}: {who}",
        "a master from subnet_managers",
        "stop that manager, or empty subnet_managers to rely on it, or set rdma_sm_foreign_master: allow to compete",
        severity,
    )
