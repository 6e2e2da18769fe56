"""Reads the groups and the rounds of the fabric test from the results of its steps."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator

from ....module_utils.devices.port_record import FABRIC
from ....module_utils.devices.ports import Port
from ....module_utils.subjects.probe.api import PROBE_STREAM, StreamedPort
from ...core.cluster import Cluster, Host
from ..cabling.api import far_end_of
from ..probe.api import DEFAULT_PARTITION, Candidate, Place, ProbeSettings, candidates, is_assumed, proofs
from .analysis import Analysis
from .model import Group, Kind, Member, PairTest, Round


def asks_for_test(host: Host) -> bool:
    return ProbeSettings.of(host.settings).probe_level == "fabric"


def ports_to_test(cluster: Cluster) -> dict[Place, Candidate]:
    """Those that are proven across the fabric. Any other has a finding of its own."""
    asking = {name for name, host in cluster.hosts.items() if asks_for_test(host)}
    proven = proofs(cluster).values() if asking else ()
    probed = {each.place: each.probed for each in proven if each.proof == FABRIC and each.place.host in asking}
    return {candidate.place: candidate for candidate in candidates(cluster, probed)}


def groups(cluster: Cluster) -> list[Group]:
    ports = cluster.once(ports_to_test)
    sharing = Counter((place.host, port_at(cluster, place).card) for place in ports)

    def kind_of(candidate: Candidate) -> Hashable:
        port = port_at(cluster, candidate.place)
        # Routed rails need not reach one another.
        rail = candidate.rail if is_assumed(candidate) else None
        return candidate.fabric, rail, port.model, port.rate_gbps, sharing[candidate.place.host, port.card]

    kinds = {place: kind_of(candidate) for place, candidate in ports.items()}
    full = {place: [key for key, is_full in each.partitions.items() if is_full] for place, each in ports.items()}
    sizes = Counter((kinds[place], key) for place, keys in full.items() for key in keys)
    ceilings = {place: port.ceiling_gbps for host in cluster.hosts.values() for place, port in _opened(host)}
    found: dict[tuple[Hashable, int], list[Member]] = defaultdict(list)
    for place in sorted(ports, key=lambda place: str(ports[place].rail)):
        # Only full members can all talk to one another. Jobs run in the named partitions.
        if ranked := [(sizes[kinds[place], key], key != DEFAULT_PARTITION, key) for key in full[place]]:
            end = far_end_of(cluster.hosts[place.host], port_at(cluster, place))
            found[kinds[place], max(ranked)[2]].append(Member(place, end and end.switch_id, ceilings.get(place)))
    return [
        Group(members, partition)
        for (_, partition), members in found.items()
        if len({member.place.host for member in members}) > 1
    ]


def analyses(cluster: Cluster) -> list[Analysis]:
    """Empty if the test has not begun."""
    if not any(host.results_of(PROBE_STREAM) for host in cluster.hosts.values()):
        return []
    rounds = _rounds(cluster)
    ended = {
        place_of(host, name)
        for host in cluster.hosts.values()
        for result in host.results_of(PROBE_STREAM)
        for name, port in result.value.ports.items()
        if port.failure and not port.end
    }
    return [Analysis(group, rounds, ended) for group in cluster.once(groups)]


def round_label(number: int, kind: Kind) -> str:
    return f"{number:02} {kind.value}"


def port_at(cluster: Cluster, place: Place) -> Port:
    return next(port for port in cluster.hosts[place.host].survey.ports if port.name == place.port_name)


def place_of(host: Host, name: str) -> Place:
    device, _, number = name.rpartition("/")
    return Place(host.name, device, int(number))


def _opened(host: Host) -> Iterator[tuple[Place, StreamedPort]]:
    for result in host.results_of(PROBE_STREAM)[:1]:
        yield from ((place_of(host, name), port) for name, port in result.value.ports.items())


def _rounds(cluster: Cluster) -> list[Round]:
    answers: dict[str, dict[tuple[Place, Place], list[StreamedPort]]] = {}
    for host in cluster.hosts.values():
        for result in host.results_of(PROBE_STREAM):
            if result.value.label:
                own = answers.setdefault(result.value.label, defaultdict(list))
                for name, port in result.value.ports.items():
                    if port.partner:
                        own[place_of(host, name), Place(*port.partner)].append(port)
    return [Round(Kind(label.split()[1]), list(_tests(answers[label]))) for label in sorted(answers)]


def _tests(answers: dict[tuple[Place, Place], list[StreamedPort]]) -> Iterator[PairTest]:
    for one, other in dict.fromkeys((min(pair), max(pair)) for pair in answers):
        both = [*answers.get((one, other), ()), *answers.get((other, one), ())]
        speeds = [port.gbps for port in both if port.gbps is not None]
        latency = min((port.latency_us for port in both if port.latency_us is not None), default=None)
        if len(speeds) == 2:
            yield PairTest(one, other, min(speeds), latency)
        else:
            failure = next((port.failure for port in both if port.failure), "one of the hosts gave no result")
            yield PairTest(one, other, None, latency, failure)
