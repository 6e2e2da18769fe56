"""Finds what works now but would go wrong at a takeover."""

from collections.abc import Iterator

from ....module_utils.base.finding import ERROR, WARNING, Finding
from ....module_utils.subjects.opensm import options
from ....module_utils.subjects.opensm.facts import OPENSM_FACTS, SmInfo
from ...core.cluster import Cluster, Host
from .masters import Owners, allowed_ports, instances
from .members import sm_hosts
from .variables import OpensmSettings


def unknown_standbys(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    """Finds the SMs that the SA lists and the inventory lacks. Each is reported on the first SM host that saw it."""
    sightings: dict[str, tuple[Host, str, SmInfo]] = {}
    for host in (cluster.hosts[name] for name in sm_hosts(cluster.inventory) if name in cluster.hosts):
        facts = OPENSM_FACTS.of(host.survey)
        for port in allowed_ports(host):
            master = facts.masters.get(port.name)
            for sm in facts.all_sms.get(port.name, ()):
                if not master or sm.guid != master.guid:
                    sightings.setdefault(sm.guid, (host, port.name, sm))
    if not sightings:
        return
    owners = cluster.once(Owners)
    unknown: dict[tuple[str, str], list[str]] = {}
    for guid, (host, port_name, sm) in sightings.items():
        owner = cluster.hosts.get(owners.hosts.get(guid, ""))
        # This run may have stopped it after the SA was asked.
        if (who := owners.foreign_owner(sm)) and not (owner and OPENSM_FACTS.of(owner.survey).processes == []):
            unknown.setdefault((host.name, port_name), []).append(f"{guid} at priority {sm.priority} ({who})")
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
                ERROR if OpensmSettings.of(cluster.hosts[name].settings).sm_foreign_master == "refuse" else WARNING,
            ),
        )


def unlisted_fabrics(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    """Warns once for each fabric whose SA answered no SM host, so that an unknown standby could not be seen."""
    answered: set[tuple[int | None, int | None]] = set()
    failed: dict[tuple[int | None, int | None], tuple[str, str]] = {}
    for host in (cluster.hosts[name] for name in sm_hosts(cluster.inventory) if name in cluster.hosts):
        facts = OPENSM_FACTS.of(host.survey)
        for port, _ in instances(host):
            fabric = facts.prefixes.get(port.name), port.sm_lid
            if facts.all_sms.get(port.name):
                answered.add(fabric)
            elif port.is_active and port.name in facts.all_sms:
                failed.setdefault(fabric, (host.name, port.name))
    seen = "the SA did not list the fabric's subnet managers, so an unknown standby cannot be ruled out"
    fix = "run saquery SMIR on this host, and read the master's log if it fails again"
    for name, port_name in (place for fabric, place in failed.items() if fabric not in answered):
        yield name, Finding("sm-unknown-standby", port_name, seen, "a list of all SMs", fix, WARNING)


def wrong_prefixes(host: Host) -> Iterator[Finding]:
    facts = OPENSM_FACTS.of(host.survey)
    fix = "give each fabric its prefix in rdma_sm_subnet_prefixes, the same on all SM hosts, and provision"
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
