"""Compares addresses and MTUs between hosts. RoCE uses all of this too."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ....module_utils.base.finding import ERROR, WARNING, Finding
from ....module_utils.network.compare import Work
from ....module_utils.network.facts import NOT_CONFIGURED, NetworkFacts
from ....module_utils.network.findings import duplicate, port_name
from ....module_utils.network.interface import host_part
from ....module_utils.network.routing import subnet_of
from ...core.cluster import Cluster, Host
from ...core.text import name_some

FactsOf = Callable[[Host], NetworkFacts]


class Member(NamedTuple):
    """An interface in its IP subnets. `stated` is the MTU that the inventory gives it."""

    host: str
    port: str
    name: str
    mtu: int
    addresses: Sequence[str]
    pkey: int | None = None
    stated: int | None = None


def taken_addresses(cluster: Cluster, facts_of: FactsOf, works: Mapping[str, Work]) -> dict[str, Finding]:
    """The hosts that want an address that another keeps. A refused host keeps its own, which may block a third."""
    holders = {ip: name for name, host in cluster.hosts.items() for ip in _staying(facts_of(host), name in works)}
    takers = {host_part(ip): name for name, work in works.items() for new in work.wanted for ip in new.addresses}
    refused: dict[str, Finding] = {}
    unchecked = list(works)
    while unchecked:
        name = unchecked.pop()
        if name not in refused and (clash := _taken_address(cluster.hosts[name], works[name], holders)):
            refused[name] = clash
            kept = list(_staying(facts_of(cluster.hosts[name]), is_changed=False))
            holders.update(dict.fromkeys(kept, name))
            unchecked.extend(takers[ip] for ip in kept if ip in takers)
    return refused


def _staying(facts: NetworkFacts, is_changed: bool) -> Iterator[str]:
    """The addresses that a host keeps. One that is changed gives up those that Linkup set, so two hosts can swap."""
    own = {address for interface in facts.recorded for address in interface.addresses if is_changed}
    return (host_part(each) for link in facts.links for each in link.addresses or () if each not in own)


def _taken_address(host: Host, work: Work, holders: Mapping[str, str]) -> Finding | None:
    for new in work.wanted:
        for ip in map(host_part, new.addresses):
            if holders.get(ip, host.name) != host.name:
                seen = f"{ip} is meant for this host, and {holders[ip]} has it"
                return duplicate(work.backend.facts, port_name(host.survey.ports, new.guid), seen)
    return None


def not_configured(work: Work, host: Host) -> Finding | None:
    """Says how the host differs from the inventory."""
    changes, facts = work.changes(), work.backend.facts
    if not changes:
        return None
    first = next(iter((*work.started, *work.retired, *work.wanted)), None)
    subject = port_name(host.survey.ports, first.guid if first else None)
    seen, wanted = f"provisioning would {'; '.join(map(str, changes))}", f"what rdma_{facts.subject} says"
    severity = ERROR if work.started else WARNING
    return Finding(facts.code(NOT_CONFIGURED), subject, seen, wanted, "run linkup.rdma.provision", severity)


def duplicate_addresses(cluster: Cluster, facts_of: FactsOf) -> Iterator[tuple[str, Finding]]:
    """Finds one address on two hosts. Separate partitions or VLANs are separate networks, and may each use it."""
    holders: dict[tuple[int | None, str], dict[str, str | None]] = {}
    for host in cluster.hosts.values():
        for link in facts_of(host).links:
            for ip in map(host_part, link.addresses or ()):
                holders.setdefault((link.tag, ip), {})[host.name] = link.guid
    for (_, ip), guids in holders.items():
        # Several captures of one machine show one GUID.
        if len(set(guids.values())) > 1:
            seen = f"{name_some(list(guids))} have {ip}"
            for name, guid in guids.items():
                host = cluster.hosts[name]
                yield name, duplicate(facts_of(host), port_name(host.survey.ports, guid), seen)


def unequal_mtus(members: Iterable[Member], fix: str) -> Iterator[tuple[str, Finding]]:
    """Names those that differ from the inventory's MTU for their subnet.

    Where it states none, names those that differ from the majority, or all if there is no majority.
    """
    subnets: dict[tuple[int | None, str], list[Member]] = {}
    for member in members:
        for subnet in set(map(subnet_of, member.addresses)):
            subnets.setdefault((member.pkey, subnet), []).append(member)
    for (_, subnet), found in subnets.items():
        stated = {member.stated for member in found if member.stated}
        (usual, most), *others = Counter(member.mtu for member in found).most_common()
        for member in found if others else ():
            if len(stated) == 1:
                other, whose = min(stated), "the inventory gives {} the MTU {}"
            else:
                is_tie = member.mtu == usual and others[0][1] == most
                other, whose = others[0][0] if is_tie else usual, "others on {} have {}"
            if member.mtu != other:
                seen = f"{member.name} has MTU {member.mtu}, and {whose.format(subnet, other)}"
                yield member.host, Finding("mtu-mismatch", member.port, seen, "one MTU on a network", fix, WARNING)
