"""Reads what the peer level has found so far from the results of its steps."""

import ipaddress
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping
from typing import NamedTuple

from ....module_utils.base.finding import Finding
from ....module_utils.devices.ports import MEMBERSHIP_BIT
from ....module_utils.subjects.probe.api import (
    ANSWER,
    EXCHANGE,
    INFINIBAND,
    IWARP,
    OFFER,
    PROBE_PEER,
    ROCE_V2,
    LinkResult,
    ProbedPort,
)
from ...core.cluster import Cluster, Host
from ..links.api import fabrics_of
from .pairing import DEFAULT_PARTITION, Candidate, Place

# The second round finds a failed pair's culprit. The third is for when no port had passed the first.
ROUNDS = (1, 2, 3)

Links = dict[tuple[Place, Place], LinkResult]


class PeerTest(NamedTuple):
    """A test between two ports. One that has neither passed nor failed was broken off, and proves nothing."""

    caller: Place
    callee: Place
    partition: str
    passed: bool
    failure: Finding | None

    def partner_of(self, place: Place) -> Place:
        return self.callee if self.caller == place else self.caller


class RoceNetwork(NamedTuple):
    """`network` is None for ports that are each alone in their IP network, and so are likely to be routed."""

    transport: str | None
    is_ipv6: bool
    network: str | None


def is_assumed(candidate: Candidate) -> bool:
    """Whether it is only a guess that the port should reach its partners."""
    return isinstance(candidate.fabric, RoceNetwork) and candidate.fabric == (ROCE_V2, candidate.fabric.is_ipv6, None)


def stage(step: str, number: int | str) -> str:
    return f"{step}-{number}"


def links_of(cluster: Cluster, stage_name: str) -> Links:
    """By the port that took the step, and its partner."""
    return {
        (Place(host.name, link.device, link.port), Place(*link.partner)): link
        for host in cluster.hosts.values()
        for result in host.results_of(PROBE_PEER)
        if result.stage == stage_name
        for link in result.value.links
    }


def session_of(host: Host, stage_name: str) -> str | None:
    return next((result.value.session for result in host.results_of(PROBE_PEER) if result.stage == stage_name), None)


def peer_tests(cluster: Cluster, number: int | str) -> Iterator[PeerTest]:
    answers, exchanges = (links_of(cluster, stage(step, number)) for step in (ANSWER, EXCHANGE))
    for (caller, callee), offer in links_of(cluster, stage(OFFER, number)).items():
        last = exchanges.get((caller, callee)) or answers.get((callee, caller)) or offer
        yield PeerTest(caller, callee, offer.partition, last.proven, last.failure)


def tests_by_port(cluster: Cluster) -> dict[Place, list[PeerTest]]:
    found = defaultdict(list)
    for number in ROUNDS:
        for test in peer_tests(cluster, number):
            found[test.caller].append(test)
            found[test.callee].append(test)
    return found


def dropped_out(host: Host) -> bool:
    """A step failed on the host itself, and its finding says why."""
    return any(result.failed for result in host.results_of(PROBE_PEER))


def candidates(cluster: Cluster, probed: Mapping[Place, ProbedPort]) -> list[Candidate]:
    """The probed ports that can take part in a test with a peer."""
    # iWARP connects only through a listening TCP port, and the peer level opens none.
    ready = {
        place: entry
        for place, entry in probed.items()
        if entry.ready_for_peer and entry.transport != IWARP and not dropped_out(cluster.hosts[place.host])
    }
    if not ready:
        return []
    hosts_on = defaultdict(set)
    for place, entry in ready.items():
        hosts_on[entry.network].add(place.host)

    rails = {name: _rails(host) for name, host in cluster.hosts.items()}
    fabrics = _infiniband_fabrics(cluster, rails)

    found = []
    for place, entry in ready.items():
        if place.port_name not in rails[place.host]:
            continue
        gid = ipaddress.IPv6Address(entry.gid)
        fabric: Hashable
        if entry.transport == INFINIBAND:
            fabric = INFINIBAND, gid.packed[:8], fabrics[place.host, place.port_name]
        else:
            network = entry.network if len(hosts_on[entry.network]) > 1 else None
            fabric = RoceNetwork(entry.transport, gid.ipv4_mapped is None, network)
        found.append(Candidate(place, fabric, rails[place.host][place.port_name], _partitions(entry)))
    return found


def _rails(host: Host) -> dict[str, Hashable]:
    counts: Counter[str | None] = Counter()
    rails: dict[str, Hashable] = {}
    for port in host.survey.ports:
        name = host.name_of(port)
        counts[name] += 1
        rails[port.name] = name, counts[name]
    return rails


def _infiniband_fabrics(cluster: Cluster, rails: dict[str, dict[str, Hashable]]) -> dict[tuple[str, str], Hashable]:
    """By its master SM. A port whose master did not answer goes by that master's LID, with others that have it.

    A dead wire is such a port, and needs a partner to fail with. Where two masters have one LID, its record or its
    rail says which it is under.
    """
    known = fabrics_of(cluster)
    lids = {
        (host.name, port.name): (port.subnet_prefix, port.sm_lid)
        for host in cluster.hosts.values()
        for port in host.survey.ports
    }
    seen_at: dict[Hashable, set[str]] = defaultdict(set)
    for (name, port), fabric in known.items():
        seen_at[lids[name, port]].add(fabric)
        seen_at[lids[name, port], rails[name][port]].add(fabric)

    def likeliest(name: str, port: str) -> Hashable:
        lid, recorded = lids[name, port], cluster.hosts[name].recorded.present.get(port)
        if recorded and recorded.master in seen_at[lid]:
            return recorded.master
        choices = (seen_at[lid], seen_at[lid, rails[name][port]])
        return next((min(fabrics) for fabrics in choices if len(fabrics) == 1), lid)

    return {place: known.get(place) or likeliest(*place) for place in lids}


def _partitions(entry: ProbedPort) -> dict[int, bool]:
    if entry.transport != INFINIBAND:
        return {DEFAULT_PARTITION: True}
    # Sorted, so that a port which is in a partition both ways counts as full.
    return {
        key & ~MEMBERSHIP_BIT: bool(key & MEMBERSHIP_BIT) for key in sorted(int(text, 16) for text in entry.pkeys or ())
    }
