"""Tells InfiniBand fabrics apart by their master SMs, and finds the ports that are cabled to the wrong one."""

import ipaddress
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from ....module_utils.base.finding import Finding
from ....module_utils.devices import links
from ....module_utils.devices.ports import Port
from ....module_utils.subjects.ipoib.api import IPOIB_FACTS
from ....module_utils.subjects.opensm.api import OPENSM_FACTS
from ...core.cluster import Cluster, Host
from ...core.text import name_some


class Member(NamedTuple):
    """By its host's record, the port is `swapped` with another, or has `stayed` under a master other than itself."""

    host: Host
    port: Port
    swapped: bool
    stayed: bool


class Group(NamedTuple):
    """Ports that must share a fabric. `fix` is for a layout that is meant as it is."""

    title: str
    fix: str


def masters_of(host: Host) -> dict[str, str]:
    """By port, the GUID of the master SM that answered."""
    return {name: master.guid for name, master in OPENSM_FACTS.of(host.survey).masters.items() if master}


def fabrics_of(cluster: Cluster) -> dict[tuple[str, str], str]:
    """By host and port, one GUID that stands for the fabric. A port whose master did not answer is absent.

    During a handover the ports of one fabric name two masters. One master's own port then names the other, which joins
    the two.
    """
    joined: dict[str, str] = {}

    def root(guid: str) -> str:
        while guid in joined:
            guid = joined[guid]
        return guid

    named = {}
    for host in cluster.hosts.values():
        masters = masters_of(host)
        for port in host.survey.ports:
            if master := masters.get(port.name):
                named[host.name, port.name] = master
                if port.guid and root(port.guid) != root(master):
                    joined[root(port.guid)] = root(master)
    return {place: root(master) for place, master in named.items()}


def wrong_fabrics(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    fabrics = fabrics_of(cluster)

    def by_master(member: Member) -> str | None:
        guid = fabrics.get((member.host.name, member.port.name))
        return guid and f"the master SM {guid}"

    def by_prefix(member: Member) -> str | None:
        """For fabrics on which an M_Key keeps the masters from answering."""
        return member.port.subnet_prefix and f"the subnet prefix {member.port.subnet_prefix}"

    swapped = {
        (host.name, finding.subject): finding
        for host in cluster.hosts.values()
        for finding in links.swapped_cables(
            host.survey.ports, host.settings.port_requests, host.recorded.present, masters_of(host)
        )
    }
    for group, members in _groups(cluster, swapped).items():
        yield from _odd_ones(group, members, by_master)
        yield from _odd_ones(group, members, by_prefix)
    # A master in the run is in the groups, which then tell its own swapped cables from those of the hosts.
    in_run = {port.guid for host in cluster.hosts.values() for port in host.survey.ports if port.guid}
    for (name, subject), finding in swapped.items():
        if len(cluster.hosts) == 1 or fabrics.get((name, subject)) not in in_run:
            yield name, finding


def _groups(cluster: Cluster, swapped: Collection[tuple[str, str]]) -> dict[Group, list[Member]]:
    groups = defaultdict(list)
    for host in cluster.hosts.values():
        masters = masters_of(host)
        for port, _, _ in host.wanted_ports:
            if port.is_infiniband and port.is_active:
                recorded, master = host.recorded.present.get(port.name), masters.get(port.name)
                stayed = bool(recorded and master and recorded.master == master != port.guid)
                for group in dict.fromkeys(_groups_of(host, port)):
                    groups[group].append(Member(host, port, (host.name, port.name) in swapped, stayed))
    return groups


def _groups_of(host: Host, port: Port) -> Iterator[Group]:
    recorded = host.recorded.present.get(port.name)
    if name := host.name_of(port):
        yield Group(f"the ports named {name}", "give the ports of each fabric their own name in rdma_ports")
    # A new name says that the port was moved on purpose.
    if recorded and recorded.master and name in (None, recorded.name):
        yield Group(f"the ports that {recorded.master} served at the last provision", links.FORGET)
    for link in IPOIB_FACTS.of(host.survey).links:
        for address in link.addresses or () if link.guid == port.guid else ():
            network = ipaddress.ip_interface(address).network
            partition = f" on the partition {link.pkey:#06x}" if link.pkey else ""
            if not network.is_link_local and network.num_addresses > 1:
                yield Group(f"the ports in {network}{partition}", "give each fabric its own IP subnet")


def _odd_ones(
    group: Group, members: Sequence[Member], fabric_of: Callable[[Member], str | None]
) -> Iterator[tuple[str, Finding]]:
    """Those that are not with the most. In a tie nothing tells which are wrong, so all are named.

    Swapped ports have no vote, unless no port has stayed: then it may be the master's cables that were swapped.
    """
    known = [(member, fabric) for member in members if (fabric := fabric_of(member))]
    counts = Counter(fabric for _, fabric in known)
    if len(counts) < 2:
        return
    any_stayed = any(member.stayed for member, _ in known)
    votes = Counter(fabric for member, fabric in known if not (any_stayed and member.swapped))
    usual, second, *_ = sorted(counts, key=lambda fabric: -votes[fabric])
    is_tie = votes[usual] == votes[second]
    hosts_on = {each: name_some([member.host.name for member, on in known if on == each]) for each in (usual, second)}
    for (host, port, _, _), fabric in known:
        if fabric != usual or is_tie:
            other = second if fabric == usual else usual
            share = "most" if counts[other] > counts[fabric] else "others"
            seen = f"the port has {fabric}, and {share} of {group.title} have {other} ({hosts_on[other]})"
            fix = "move the cable to the right fabric; two cables of a host may be swapped. If this is intended, "
            yield host.name, Finding("wrong-fabric", port.name, seen, "one fabric for all of them", fix + group.fix)
