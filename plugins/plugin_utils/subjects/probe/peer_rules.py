"""Says which port is to blame for a pair that failed."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence

from ....module_utils.base.finding import WARNING, Finding
from ....module_utils.subjects.probe.addressing import INFINIBAND, IWARP
from ...core.cluster import Cluster
from ...core.text import name_some
from .crossing import insists_on_crossing
from .pairing import Place
from .peers import Entry, Trial, candidates, dropped_out, entries, is_assumed, trials_by_port

_A_PARTNER = "a partner across the fabric"


def failed_pairs(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    trials = trials_by_port(cluster)
    proven = {place for place, own in trials.items() if any(trial.passed for trial in own)}
    # Such as the one full member of a partition, which all the limited members must call.
    hubs = {place for place, own in trials.items() if place not in proven and len(_failed_partners(place, own)) > 1}
    assumed = _assumed(cluster) if trials else set()
    doubtful = assumed - _known_to_be_routed(cluster, assumed) if assumed.isdisjoint(proven) else set()
    for place, entry in entries(cluster).items():
        if not entry.get("ready_for_peer"):
            continue
        failed = [trial for trial in trials.get(place, ()) if trial.failure]
        if place in proven:
            for trial in failed:
                if trial.partner_of(place) in proven and (trial.caller == place or _corrupted(trial)):
                    yield place.host, _bad_path(place, trial)
        elif place not in hubs and hubs.intersection(partners := _failed_partners(place, failed)):
            yield place.host, _only_partner_failed(place, partners[0])
        elif failed:
            finding = _blame(place, failed, proven)
            unsure = place in doubtful and finding.code == "peer-unreachable"
            yield place.host, _perhaps_not_routed(finding) if unsure else finding
        elif dropped_out(cluster.hosts[place.host]):
            continue
        elif insists_on_crossing(cluster.hosts[place.host]):
            yield place.host, _no_partner(place, entry)
        elif not entry["proven"]:
            yield place.host, _no_loopback(place, entry)


def differing_mtus(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    """Only on Ethernet: on InfiniBand the subnet manager tells programs the MTU of each path."""
    probed = entries(cluster)
    fabrics: dict[Hashable, list[Place]] = defaultdict(list)
    assumed = _assumed(cluster)
    for candidate in candidates(cluster):
        if probed[candidate.place]["transport"] != INFINIBAND and candidate.place not in assumed:
            fabrics[candidate.fabric].append(candidate.place)
    for places in fabrics.values():
        counts = Counter(probed[place]["mtu"] for place in places)
        usual = max(counts, key=lambda mtu: (counts[mtu], mtu))
        others = name_some([place.host for place in places if probed[place]["mtu"] == usual])
        for place in places:
            if (mtu := probed[place]["mtu"]) != usual:
                fix = "give the network interfaces of all hosts the same MTU: ip link set NAME mtu BYTES"
                seen, wanted = f"the RoCE MTU is {mtu}", f"{usual}, as on {others}"
                yield place.host, Finding("mtu-mismatch", place.port_name, seen, wanted, fix)


def _assumed(cluster: Cluster) -> set[Place]:
    """At the peer level the admin has said that the ports must reach each other, so nothing is assumed."""
    return {
        candidate.place
        for candidate in candidates(cluster)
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


def _no_loopback(place: Place, entry: Entry) -> Finding:
    if entry["transport"] == INFINIBAND:
        seen = "the port is only a limited member of its partitions, and this run has no full member to prove it with"
        fix = "add a full member of one of its partitions to the run"
    else:
        seen = "the port is in a VRF, where it cannot reach its own address, and this run has no peer to prove it with"
        fix = "add another host of its network to the run"
    return Finding("probe-needs-peer", place.port_name, seen, "bytes moved through the port", fix, WARNING)


def _failed_partners(place: Place, trials: Sequence[Trial]) -> list[Place]:
    return [trial.partner_of(place) for trial in trials if trial.failure]


def _only_partner_failed(place: Place, partner: Place) -> Finding:
    seen = f"its only partner, {partner}, failed with all that it tried"
    return Finding("peer-not-found", place.port_name, seen, _A_PARTNER, f"mend {partner}, and run again", WARNING)


def _blame(place: Place, failed: Sequence[Trial], proven: Collection[Place]) -> Finding:
    partners = _failed_partners(place, failed)
    cleared = [str(partner) for partner in partners if partner in proven]
    if cleared:
        whom = f"with {name_some(cleared)}, which passed with others"
    else:
        whom = f"with {name_some(list(map(str, partners)))}; no partner passed, so either end may be the cause"
    failure = _failure(failed[-1])
    return failure._replace(subject=place.port_name, seen=f"{failure.seen} ({whom})")


def _corrupted(trial: Trial) -> bool:
    """Wrong bytes are an error even if they came only once, and either end may have made them."""
    return _failure(trial).code == "data-corrupted"


def _bad_path(place: Place, trial: Trial) -> Finding:
    failure = _failure(trial)
    seen = f"{failure.seen} (with {trial.partner_of(place)}, though both passed with others)"
    found = failure._replace(subject=place.port_name, seen=seen)
    if _corrupted(trial):
        return found
    fix = "check the switches between the two; if they are in separate subnets, give each its own subnet prefix"
    return found._replace(fix=fix, severity=WARNING)


def _failure(trial: Trial) -> Finding:
    assert trial.failure
    return trial.failure


def _no_partner(place: Place, entry: Entry) -> Finding:
    if entry["transport"] == IWARP:
        seen = "iWARP connects only through a listening TCP port, and the peer level opens none"
        fix = "set rdma_probe_level: quick for this host"
    else:
        seen = "no other host in this run has a working port on this network that may talk to it"
        fix = "add such a host to the run; in a partition, one of the two must be a full member"
    return Finding("peer-not-found", place.port_name, seen, _A_PARTNER, fix, WARNING)
