"""What would go wrong at a takeover, though all is well now."""

from collections.abc import Iterator

from ....module_utils.base.finding import ERROR, WARNING, Finding
from ....module_utils.subjects.opensm import options
from ....module_utils.subjects.opensm.facts import OPENSM_FACTS, SmInfo
from ...core.cluster import Cluster, Host
from . import known
from .masters import Owners, allowed_ports, instances
from .members import sm_hosts


def unknown_standbys(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    """The master's SA lists every SM on the fabric. Each is reported once, on the first manager that saw it."""
    sightings: dict[str, tuple[Host, str, SmInfo]] = {}
    for host in (cluster.hosts[name] for name in sm_hosts(cluster.inventory) if name in cluster.hosts):
        facts = OPENSM_FACTS.of(host.survey)
        for port in allowed_ports(host):
            master = facts.masters.get(port.name)
            for manager in facts.all_sms.get(port.name, ()):
                if not master or manager.guid != master.guid:
                    sightings.setdefault(manager.guid, (host, port.name, manager))
    if not sightings:
        return
    owners = Owners(cluster, known.port_guids(cluster, known.known_guids(cluster)))
    unknown: dict[tuple[str, str], list[str]] = {}
    for guid, (host, port_name, manager) in sightings.items():
        owner = cluster.hosts.get(owners.hosts.get(guid, ""))
        # This run may have stopped it after the SA was asked.
        if (who := owners.foreign_owner(manager)) and not (owner and OPENSM_FACTS.of(owner.survey).processes == []):
            unknown.setdefault((host.name, port_name), []).append(f"{guid} at priority {manager.priority} ({who})")
    for (name, port_name), described in unknown.items():
        yield (
            name,
            Finding(
                "sm-unknown-standby",
                port_name,
                f"the fabric has a subnet manager that the inventory does not: {'; '.join(described)}",
                "only the hosts of subnet_managers",
                "stop it (saquery SMIR gives its LID, and smpquery nodedesc LID its name), "
                "or add its host to subnet_managers; rdma_sm_foreign_master: allow accepts it",
                ERROR if cluster.hosts[name].settings.sm_foreign_master == "refuse" else WARNING,
            ),
        )


def wrong_prefixes(host: Host) -> Iterator[Finding]:
    facts = OPENSM_FACTS.of(host.survey)
    fix = "give each fabric its prefix in rdma_sm_subnet_prefixes, the same on all managers, and provision"
    fabrics: dict[int, tuple[str, str]] = {}
    for port, process in instances(host):
        live, master = facts.prefixes.get(port.name), facts.masters.get(port.name)
        if not live:
            continue
        given = process.options or {}
        if "subnet_prefix" in given and (configured := options.prefix(given)) != live:
            seen = f"opensm would change the fabric's subnet prefix from {live:#018x} to {configured:#018x}"
            yield Finding("sm-prefix-differs", port.name, seen, f"{live:#018x}", fix)
        elif master:
            other, other_master = fabrics.setdefault(live, (port.name, master.guid))
            if other_master != master.guid:
                seen = f"this fabric and that of {other} both have the subnet prefix {live:#018x}"
                when = f"{fix} while no job runs"
                yield Finding("subnet-prefix-shared", port.name, seen, "a prefix for each fabric", when, WARNING)
