"""Plans the proof across the fabric. Each step follows from the one before, so the run plans again in between."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ....module_utils.subjects.probe.api import ANSWER, CLOSE, EXCHANGE, OFFER, PROBE_PEER, PeerArgs, PeerLink
from ...core.cluster import Cluster, Host
from ...core.plan import Plan, Step
from ..roce.api import addresses_of, traffic_class
from .crossing import may_cross, ports_to_cross
from .loopback import probed_ports
from .pairing import Candidate, Pair, Place, next_pairs
from .peers import ROUNDS, PeerTest, candidates, links_of, peer_tests, session_of, stage
from .plan import may_change, probes
from .variables import ProbeSettings

PLAY = "peers"


def enter_last_play(plan: Plan, hosts: Iterable[str]) -> None:
    """The play that crosses the fabric and writes the records. Its hosts are chosen before the probe has run."""
    if entering := list(dict.fromkeys([*plan.batches.get(PLAY, [[]])[0], *hosts])):
        plan.batches[PLAY] = [entering]


def plan_peers(cluster: Cluster, plan: Plan) -> None:
    if not probes(cluster):
        return
    hosts = [host.name for host in cluster.hosts.values() if may_cross(host) and host.wanted_ports]
    needing = ports_to_cross(cluster)
    if len(hosts) < 2 or not (needing or may_change(cluster, plan)):
        return
    enter_last_play(plan, hosts)
    ports = candidates(cluster, probed_ports(cluster))
    earlier: list[PeerTest] = []
    for number in ROUNDS:
        plan_round(cluster, plan, number, lambda: _pairs_after(earlier, ports, needing))
        earlier.extend(peer_tests(cluster, number))


def plan_round(cluster: Cluster, plan: Plan, number: int | str, pairs: Callable[[], Iterable[Pair]]) -> None:
    """The offers of `pairs` or, once those are made, the steps that follow them."""
    if any(session_of(host, stage(OFFER, number)) for host in cluster.hosts.values()):
        _plan_rest_of_round(cluster, plan, number)
        return
    for name, links in _by_host(_link(caller, callee, f"{key:#06x}") for caller, callee, key in pairs()).items():
        _add(plan, cluster.hosts[name], OFFER, number, links=links)


def _pairs_after(tests: Sequence[PeerTest], ports: Sequence[Candidate], needing: set[Place]) -> list[Pair]:
    proven = {place for test in tests if test.passed for place in (test.caller, test.callee)}
    failed_with_proven = Counter(
        place
        for test in tests
        for place, partner in ((test.caller, test.callee), (test.callee, test.caller))
        if test.failure and partner in proven
    )
    # One such failure may be the path's fault. After two there is nothing more to learn.
    open_cases = [port for port in ports if port.place in proven or failed_with_proven[port.place] < 2]
    tried = {frozenset((test.caller, test.callee)) for test in tests}
    # A port that took part in a failure is a suspect, and needs a proof of its own.
    bystanders = {port.place for port in ports} - needing.union(*tried)
    # A pass across rails proves the routes between them too. After a failure, a port tries its own rail.
    return next_pairs(open_cases, proven, tried, bystanders, across_rails=not tests)


def _plan_rest_of_round(cluster: Cluster, plan: Plan, number: int | str) -> None:
    answers, exchanges = (_replies(cluster, stage(step, number)) for step in (OFFER, ANSWER))
    for host in cluster.hosts.values():
        if host.name in answers:
            _add(plan, host, ANSWER, number, links=answers[host.name])
        # Even with no link left, since this is what ends the caller's session.
        if session := session_of(host, stage(OFFER, number)):
            _add(plan, host, EXCHANGE, number, session=session, links=exchanges.get(host.name, []))
        if session := session_of(host, stage(ANSWER, number)):
            _add(
                plan,
                host,
                CLOSE,
                number,
                session=session,
                links=[link._replace(other=None) for link in answers.get(host.name, ())],
            )


def _replies(cluster: Cluster, stage_name: str) -> dict[str, list[PeerLink]]:
    """Hands each end that a step returned to its partner."""
    return _by_host(
        _link(partner, place, link.partition, link.end)
        for (place, partner), link in links_of(cluster, stage_name).items()
        if link.end is not None
    )


def _link(place: Place, partner: Place, partition: str, other: dict[str, Any] | None = None) -> tuple[str, PeerLink]:
    return place.host, PeerLink(
        place.device, place.port, (partner.host, partner.device, partner.port), partition, other
    )


def _by_host(links: Iterable[tuple[str, PeerLink]]) -> dict[str, list[PeerLink]]:
    grouped = defaultdict(list)
    for host, link in links:
        grouped[host].append(link)
    return dict(grouped)


def _add(
    plan: Plan, host: Host, step: str, number: int | str, links: Sequence[PeerLink] = (), session: str | None = None
) -> None:
    settings = ProbeSettings.of(host.settings)
    args = PeerArgs(
        step,
        links,
        session,
        settings.ports_option,
        settings.probe_timeout,
        settings.probe_user,
        addresses_of(settings),
        traffic_class(settings),
    )
    plan.add(stage(step, number), host.name, Step(PROBE_PEER, args))
