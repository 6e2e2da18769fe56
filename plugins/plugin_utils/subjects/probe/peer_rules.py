"""Says which port is to blame for a pair that failed."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence

from ....module_utils.base.finding import WARNING, Finding
from ....module_utils.subjects.probe.api import INFINIBAND, IWARP, ProbedPort
from ...core.cluster import Cluster
from ...core.text import name_some
from .crossing import insists_on_crossing
from .loopback import probed_ports
from .pairing import Candidate, Place
from .peers import PeerTest, candidates, dropped_out, is_assumed, tests_by_port
from .rails import stated_mtu

_A_PARTNER = "a partner across the fabric"


def failed_pairs(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    tests, probed = tests_by_port(cluster), probed_ports(cluster)
    proven = {place for place, own in tests.items() if any(test.passed for test in own)}
    # Such as the one full member of a partition, which all the limited members must call.
    hubs = {place for place, own in tests.items() if place not in proven and len(_failed_partners(place, own)) > 1}
    assumed = _assumed(cluster, candidates(cluster, probed)) if tests else set()
    doubtful = assumed - _known_to_be_routed(cluster, assumed) if assumed.isdisjoint(proven) else set()
    for place, entry in probed.items():
        if not entry.ready_for_peer:
            continue
        own = tests.get(place, ())
        failed = [test for test in own if test.failure and not test.culprit]
        yield from (
            (place.host, _about(place, test, test.warning)) for test in own if test.warning and test.caller == place
        )
        if caused := [test for test in own if test.culprit == place]:
            finding = _about(place, caused[0], _failure(caused[0]))
            unsure = place in doubtful and finding.code == "roce-no-route"
            yield place.host, _perhaps_not_routed(finding) if unsure else finding
        elif place in proven:
            for test in failed:
                if test.partner_of(place) in proven and (test.caller == place or _corrupted(test)):
                    is_routed = entry.network != probed.get(test.partner_of(place), entry).network
                    yield place.host, _bad_path(place, test, is_routed)
        elif place not in hubs and hubs.intersection(partners := _failed_partners(place, failed)):
            yield place.host, _only_partner_failed(place, partners[0])
        elif failed:
            finding = _blame(place, failed, proven)
            unsure = place in doubtful and finding.code == "peer-unreachable"
            yield place.host, _perhaps_not_routed(finding) if unsure else finding
        elif culprit := next((test.culprit for test in own if test.culprit), None):
            yield place.host, _only_partner_failed(place, culprit)
        elif dropped_out(cluster.hosts[place.host]):
            continue
        elif insists_on_crossing(cluster.hosts[place.host]):
            yield place.host, _no_partner(place, entry)
        elif not entry.proven:
            yield place.host, _no_loopback(place, entry)


def differing_mtus(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    """Only on Ethernet: on InfiniBand the subnet manager tells programs the MTU of each path."""
    probed = {place: port for place, port in probed_ports(cluster).items() if port.transport != INFINIBAND}
    fabrics: dict[Hashable, list[Place]] = defaultdict(list)
    ports = candidates(cluster, probed)
    assumed = _assumed(cluster, ports)
    for candidate in ports:
        if candidate.place not in assumed:
            fabrics[candidate.fabric].append(candidate.place)
    for places in fabrics.values():
        stated = {place: mtu for place in places if (mtu := stated_mtu(cluster.hosts[place.host], place.port_name))}
        # The inventory decides. Only where it gives no MTU at all does the majority.
        votes = stated or {place: probed[place].mtu or 0 for place in places}
        counts = Counter(votes.values())
        usual = max(counts, key=lambda mtu: (counts[mtu], mtu))
        others = name_some([place.host for place, mtu in votes.items() if mtu == usual])
        for place in places:
            if (mtu := probed[place].mtu) == stated.get(place, usual):
                continue
            if place in stated:
                wanted, fix = f"{stated[place]}, from the mtu in rdma_roce", "run provision"
            else:
                wanted = f"{usual}, as on {others}"
                fix = "give the network interfaces of all hosts the same MTU: ip link set NAME mtu BYTES"
            yield place.host, Finding("mtu-mismatch", place.port_name, f"the RoCE MTU is {mtu}", wanted, fix)


def _assumed(cluster: Cluster, ports: Sequence[Candidate]) -> set[Place]:
    """The ports that are only guessed to reach their partners. At the peer level they must, so none is a guess."""
    return {
        candidate.place
        for candidate in ports
        if is_assumed(candidate) and not insists_on_crossing(cluster.hosts[candidate.place.host])
    }


def _known_to_be_routed(cluster: Cluster, places: Collection[Place]) -> set[Place]:
    """By an earlier proof. Under --limit, that may have been with a host which is not in the run."""
    recorded = ((place, cluster.hosts[place.host].recorded.present.get(place.port_name)) for place in places)
    crossed = {place for place, then in recorded if then and then.ever_crossed}
    return crossed if crossed and len(cluster.hosts) >= len(cluster.inventory.enabled) else set()


def _perhaps_not_routed(finding: Finding) -> Finding:
    fix = f"{finding.fix}. If these IP networks are not meant to be routed to each other, set rdma_probe_level: quick"
    return finding._replace(fix=fix, severity=WARNING)


def _no_loopback(place: Place, entry: ProbedPort) -> Finding:
    if entry.transport == INFINIBAND:
        seen = "the port is only a limited member of its partitions, and this run has no full member to prove it with"
        fix = "add a full member of one of its partitions to the run"
    else:
        seen = "the port is in a VRF, where it cannot reach its own address, and this run has no peer to prove it with"
        fix = "add another host of its network to the run"
    return Finding("probe-needs-peer", place.port_name, seen, "bytes moved through the port", fix, WARNING)


def _failed_partners(place: Place, tests: Sequence[PeerTest]) -> list[Place]:
    return [test.partner_of(place) for test in tests if test.failure]


def _only_partner_failed(place: Place, partner: Place) -> Finding:
    seen = f"its only partner, {partner}, failed its test"
    return Finding("peer-not-found", place.port_name, seen, _A_PARTNER, f"fix {partner}, and run again", WARNING)


def _blame(place: Place, failed: Sequence[PeerTest], proven: Collection[Place]) -> Finding:
    # No answer at all says the least, and a later partner may be one that the port was never meant to reach.
    failed = [test for test in failed if _failure(test).code != "peer-unreachable"] or failed
    partners = _failed_partners(place, failed)
    cleared = [str(partner) for partner in partners if partner in proven]
    if cleared:
        whom = f"with {name_some(cleared)}, which passed with others"
    else:
        whom = f"with {name_some(list(map(str, partners)))}; no partner passed, so either end may be the cause"
    failure = _failure(failed[-1])
    return failure._replace(subject=place.port_name, seen=f"{failure.seen} ({whom})")


def _corrupted(test: PeerTest) -> bool:
    """Wrong bytes are an error even if they came only once, and either end may have made them."""
    return _failure(test).code == "data-corrupted"


def _about(place: Place, test: PeerTest, finding: Finding) -> Finding:
    return finding._replace(subject=place.port_name, seen=f"{finding.seen} (with {test.partner_of(place)})")


def _bad_path(place: Place, test: PeerTest, is_routed: bool) -> Finding:
    failure = _failure(test)
    seen = f"{failure.seen} (with {test.partner_of(place)}, though both passed with others)"
    found = failure._replace(subject=place.port_name, seen=seen)
    if _corrupted(test) or failure.code in ("roce-dscp-rewritten", "roce-packet-loss"):
        return found
    if failure.code == "mtu-mismatch":
        return found._replace(severity=WARNING)
    if is_routed:
        fix = "route these two networks to each other on the switches, or keep each job's traffic on its own rail"
        return found._replace(code="roce-no-route", fix=fix, severity=WARNING)
    fix = "check the switches between the two; if they are in separate subnets, give each its own subnet prefix"
    return found._replace(fix=fix, severity=WARNING)


def _failure(test: PeerTest) -> Finding:
    assert test.failure
    return test.failure


def _no_partner(place: Place, entry: ProbedPort) -> Finding:
    if entry.transport == IWARP:
        seen = "iWARP connects only through a listening TCP port, and the peer level opens none"
        fix = "set rdma_probe_level: quick for this host"
    else:
        seen = "no other host in this run has a working port on this network, in a partition that lets them talk"
        fix = "add such a host to the run; in a partition, one of the two must be a full member"
    return Finding("peer-not-found", place.port_name, seen, _A_PARTNER, fix, WARNING)
