"""Plans the proof across the fabric. Each step follows from the one before, so the run plans again in between."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ...core.cluster import Cluster, Host
from ...core.plan import Plan, Step
from .crossing import may_cross, ports_to_cross
from .pairing import Candidate, Pair, Place, next_pairs
from .peers import MODULE, ROUNDS, Trial, candidates, links_of, session_of, stage, trials_of
from .plan import STAGE as PROVE_STAGE
from .plan import probes

PLAY = "peers"


def enter_last_play(plan: Plan, hosts: Iterable[str]) -> None:
    """The play that crosses the fabric and writes the records. Its hosts are chosen before the probe has run."""
    if entering := list(dict.fromkeys([*plan.batches.get(PLAY, [[]])[0], *hosts])):
        plan.batches[PLAY] = [entering]


def may_change(cluster: Cluster, plan: Plan) -> bool:
    """Whether the probe may find other ports than the surveys show."""
    return cluster.changed or bool(plan.steps.keys() - {PROVE_STAGE})


def plan_peers(cluster: Cluster, plan: Plan) -> None:
    if not probes(cluster):
        return
    hosts = [host.name for host in cluster.hosts.values() if may_cross(host) and host.wanted_ports]
    needing = ports_to_cross(cluster)
    if len(hosts) < 2 or not (needing or may_change(cluster, plan)):
        return
    enter_last_play(plan, hosts)
    ports = candidates(cluster)
    earlier: list[Trial] = []
    for number in ROUNDS:
        plan_round(cluster, plan, number, lambda: _pairs_after(earlier, ports, needing))
        earlier.extend(trials_of(cluster, number))


def plan_round(cluster: Cluster, plan: Plan, number: int | str, pairs: Callable[[], Iterable[Pair]]) -> None:
    """The offers of `pairs` or, once those are made, the steps that follow them."""
    if any(session_of(host, stage("offer", number)) for host in cluster.hosts.values()):
        _plan_rest_of_round(cluster, plan, number)
        return
    for name, links in _by_host(_link(caller, callee, f"{key:#06x}") for caller, callee, key in pairs()).items():
        _add(plan, cluster.hosts[name], "offer", number, links=links)


def _pairs_after(trials: Sequence[Trial], ports: Sequence[Candidate], needing: set[Place]) -> list[Pair]:
    proven = {place for trial in trials if trial.passed for place in (trial.caller, trial.callee)}
    failed_with_proven = Counter(
        place
        for trial in trials
        for place, partner in ((trial.caller, trial.callee), (trial.callee, trial.caller))
        if trial.failure and partner in proven
    )
    # One such failure may be the path's fault. After two there is nothing more to learn.
    open_cases = [port for port in ports if port.place in proven or failed_with_proven[port.place] < 2]
    tried = {frozenset((trial.caller, trial.callee)) for trial in trials}
    # A port that took part in a failure is a suspect, and needs a proof of its own.
    return next_pairs(open_cases, proven, tried, {port.place for port in ports} - needing.union(*tried))


def _plan_rest_of_round(cluster: Cluster, plan: Plan, number: int | str) -> None:
    answers, exchanges = (_replies(cluster, stage(step, number)) for step in ("offer", "answer"))
    for host in cluster.hosts.values():
        if host.name in answers:
            _add(plan, host, "answer", number, links=answers[host.name])
        # Even with no link left, since this is what ends the caller's session.
        if session := session_of(host, stage("offer", number)):
            _add(plan, host, "exchange", number, session=session, links=exchanges.get(host.name, []))
        if session := session_of(host, stage("answer", number)):
            _add(plan, host, "close", number, session=session)


def _replies(cluster: Cluster, stage_name: str) -> dict[str, list[dict[str, Any]]]:
    """Hands each end that a step returned to its partner."""
    return _by_host(
        _link(partner, place, link["partition"], other=link["end"])
        for (place, partner), link in links_of(cluster, stage_name).items()
        if "end" in link
    )


def _link(place: Place, partner: Place, partition: str, **more: Any) -> tuple[str, dict[str, Any]]:
    link = {"device": place.device, "port": place.port, "partner": list(partner), "partition": partition}
    return place.host, link | more


def _by_host(links: Iterable[tuple[str, dict[str, Any]]]) -> dict[str, list[dict[str, Any]]]:
    grouped = defaultdict(list)
    for host, link in links:
        grouped[host].append(link)
    return dict(grouped)


def _add(plan: Plan, host: Host, step: str, number: int | str, **options: Any) -> None:
    options |= {"step": step, "timeout": host.settings.probe_timeout, "user": host.settings.probe_user}
    options["ports"] = host.settings.ports_option
    plan.add(stage(step, number), host.name, Step(MODULE, options))
