"""Reads what the peer level has found so far from the results of its steps."""

import ipaddress
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ....module_utils.base.finding import Finding
from ....module_utils.devices.ports import MEMBERSHIP_BIT
from ....module_utils.subjects.probe.api import (
    ANSWER,
    CLOSE,
    EXCHANGE,
    INFINIBAND,
    IWARP,
    OFFER,
    OTHER_END,
    PROBE_PEER,
    ROCE_V2,
    THIS_END,
    Echo,
    LinkResult,
    ProbedPort,
)
from ...core.cluster import Cluster, Host
from ..links.api import fabrics_of
from ..roce.api import qos_of
from .pairing import DEFAULT_PARTITION, Candidate, Place
from .rails import rail_of
from .traffic_class import Side, light_loss, rise, with_discards, wrong_class

# The second round finds a failed pair's culprit. The third is for when no port had passed the first.
ROUNDS = (1, 2, 3)

Links = dict[tuple[Place, Place], LinkResult]


class PeerTest(NamedTuple):
    """A test between two ports. One that has neither passed nor failed was broken off, and proves nothing.

    A failure has a `culprit` if one end alone is its cause. A test that passed may still have a `warning`.
    """

    caller: Place
    callee: Place
    partition: str
    passed: bool
    failure: Finding | None
    culprit: Place | None = None
    warning: Finding | None = None

    def partner_of(self, place: Place) -> Place:
        return self.callee if self.caller == place else self.caller


class RoceNetwork(NamedTuple):
    """`network` is None for routed ports: those with a gateway, and those that are alone in their IP network."""

    transport: str | None
    is_ipv6: bool
    network: str | None


def is_assumed(candidate: Candidate) -> bool:
    """Whether it is only a guess that the port should reach its partners."""
    fabric = candidate.fabric
    return isinstance(fabric, RoceNetwork) and fabric == (ROCE_V2, fabric.is_ipv6, None) and not candidate.has_gateway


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
    """A canary's rounds leave the traffic class out: a switch that rewrites it says nothing of the canary's change."""
    answers, exchanges = (links_of(cluster, stage(step, number)) for step in (ANSWER, EXCHANGE))
    for (caller, callee), offer in links_of(cluster, stage(OFFER, number)).items():
        exchanged = exchanges.get((caller, callee))
        last = exchanged or answers.get((callee, caller)) or offer
        own, other = (caller, callee) if exchanged else (callee, caller)
        culprit = {THIS_END: own, OTHER_END: other}.get(last.blames or "")
        test = PeerTest(caller, callee, offer.partition, last.proven, last.failure, culprit)
        yield _with_traffic_class(cluster, number, test, last.echo) if exchanged and number in ROUNDS else test


def _with_traffic_class(cluster: Cluster, number: int | str, test: PeerTest, echo: Echo | None) -> PeerTest:
    caller = _side(cluster, test.caller, stage(OFFER, number), stage(EXCHANGE, number))
    callee = _side(cluster, test.callee, stage(ANSWER, number), stage(CLOSE, number))
    if test.failure and test.failure.code == "roce-packet-loss":
        return test._replace(failure=with_discards(test.failure, caller, callee))
    if not test.passed:
        return test
    if fault := wrong_class(caller, callee, echo):
        return test._replace(passed=False, failure=fault.finding, culprit=fault.culprit)
    return test._replace(warning=light_loss(caller, callee, echo))


def _side(cluster: Cluster, place: Place, before: str, after: str) -> Side:
    host = cluster.hosts.get(place.host)
    if host is None:
        return Side(place, None, {})
    counters = {result.stage: result.value.counters.get(place.port_name, {}) for result in host.results_of(PROBE_PEER)}
    qos = qos_of(host)
    return Side(place, qos.priority if qos else None, rise(counters.get(before, {}), counters.get(after, {})))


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

    with_gateway = {
        place for place, entry in ready.items() if entry.transport == ROCE_V2 and _has_gateway(cluster, place)
    }
    # A network is routed only if all of its ports are, or the others would be left without a partner.
    local = {entry.network for place, entry in ready.items() if place not in with_gateway}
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
            network = entry.network if len(hosts_on[entry.network]) > 1 and entry.network in local else None
            fabric = RoceNetwork(entry.transport, gid.ipv4_mapped is None, network)
        found.append(
            Candidate(place, fabric, rails[place.host][place.port_name], _partitions(entry), place in with_gateway)
        )
    return _with_other_rails(found, ready)


def _has_gateway(cluster: Cluster, place: Place) -> bool:
    rail = rail_of(cluster.hosts[place.host], place.port_name)
    return bool(rail and rail.gateways)


def _with_other_rails(ports: Sequence[Candidate], probed: Mapping[Place, ProbedPort]) -> list[Candidate]:
    """Gives each rail with a gateway the next such rail of its host, if that is in another network."""
    by_host = defaultdict(list)
    for port in ports:
        if port.has_gateway:
            by_host[port.place.host].append(port)
    others = {
        port.place: following.rail
        for own in by_host.values()
        for port, following in zip(own, [*own[1:], own[0]], strict=True)
        if probed[port.place].network != probed[following.place].network
    }
    return [port._replace(other_rail=others.get(port.place)) for port in ports]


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
