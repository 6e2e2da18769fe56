"""Proves a canary across the fabric, with hosts that have not changed as its peers."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ...module_utils.base.finding import Finding
from ...module_utils.subjects.probe.addressing import IWARP
from ..core.cluster import Cluster, Host
from ..core.plan import Plan
from ..core.text import name_some
from ..subjects.probe.pairing import Candidate, Pair, Place, next_pairs
from ..subjects.probe.peer_planner import plan_round
from ..subjects.probe.peers import Entry, Trial, candidates, is_assumed, trials_of
from .proof import Proof, owed_ports, proof_of
from .recovery import resuming_steps
from .turn import END, PEERS, ROUNDS, Conclusion, PeerProbe, Tidying, turns_in


def plan_crossing(cluster: Cluster, plan: Plan) -> None:
    """Each stage follows from the results of the one before, so the run plans again in between."""
    proofs = {
        host.name: turn.proof
        for host in cluster.working()
        for turn in turns_in(host.results)[-1:]
        if turn.awaits_conclusion
    }
    probed = {
        Place(host.name, entry["device"], entry["port"]): entry
        for host in cluster.hosts.values()
        for result in host.results_of(PEERS)
        for entry in result.values.get("ports", ())
    }
    for host in cluster.hosts.values():
        if host.results_of(PEERS):
            plan.add(END, host.name, Tidying(PEERS))
    if not proofs:
        return
    plan.batches[PEERS] = [list(proofs)]
    if any(proof.probe(cluster.hosts[name].survey) for name, proof in proofs.items()):
        for host in cluster.working():
            _plan_probe(plan, host, proofs.get(host.name))
    ports = candidates(cluster, probed)
    trials: list[Trial] = []
    for name in ROUNDS:
        plan_round(cluster, plan, name, partial(_pairs, ports, set(proofs), trials))
        trials += trials_of(cluster, name)
    assumed = {port.place for port in ports if is_assumed(port)}
    trials = [trial for trial in trials if trial.passed or trial.caller not in assumed]
    for name, proof in proofs.items():
        host = cluster.hosts[name]
        own = {place: entry for place, entry in probed.items() if place.host == name}
        for step in (_conclusion(cluster, host, proof, own, trials), *(resuming_steps(host) if proof.resumes else ())):
            plan.add(END, name, replace(step, changes=[]))


def _plan_probe(plan: Plan, host: Host, proof: Proof | None) -> None:
    if probe := (proof or proof_of(host, owed=owed_ports(host))).probe(host.survey):
        options = {**probe.options, "wait": 0, "for_peers": True, "link_checks": False}
        plan.add(PEERS, host.name, PeerProbe(probe.module, options))


def _pairs(ports: Sequence[Candidate], canaries: set[str], earlier: Sequence[Trial]) -> list[Pair]:
    """A port that fails gets one other peer, since the first may have been at fault."""
    passed = {place for trial in earlier if trial.passed for place in (trial.caller, trial.callee)}
    trusted = passed | {port.place for port in ports if port.place.host not in canaries}
    return next_pairs(ports, trusted, {frozenset((trial.caller, trial.callee)) for trial in earlier})


def _conclusion(
    cluster: Cluster, host: Host, proof: Proof, probed: dict[Place, Entry], trials: Sequence[Trial]
) -> Conclusion:
    doubts, has_crossed = [], False
    if proof.probe(host.survey) and not probed:
        doubts.append("its probe gave no answer")
    if not proof.has_its_links(host.survey):
        doubts.append("a port there has no link in its new mode")
    cards = {port.name: port.card for port in host.survey.ports}
    for place, entry in probed.items():
        own = [trial for trial in trials if place in (trial.caller, trial.callee)]
        passed = any(trial.passed for trial in own)
        if failure := _failure(place, own, passed):
            return Conclusion(END, failure=failure)
        has_crossed = has_crossed or passed
        if not passed and (own or not entry.get("ready_for_peer")):
            doubts.append(f"the proof of {place.port_name} across the fabric was broken off")
        elif not passed and not entry["proven"] and (not proof.cards or cards.get(place.port_name) in proof.cards):
            doubts.append(f"{place.port_name} is a limited member or in a VRF, and this run has no peer for it")
    can_cross = any(entry.get("transport") != IWARP for entry in probed.values())
    if can_cross and not has_crossed and _may_have_a_peer_elsewhere(cluster, host):
        doubts.append("it has no peer in this run, so no byte has crossed the fabric")
    return Conclusion(END, doubt=next(iter(doubts), ""))


def _may_have_a_peer_elsewhere(cluster: Cluster, host: Host) -> bool:
    accounted_for = {*cluster.hosts, *cluster.images, *host.settings.forget_canary}
    return not accounted_for.issuperset(cluster.inventory.enabled)


def _failure(place: Place, trials: Sequence[Trial], passed: bool) -> Finding | None:
    """Wrong bytes count even if they came only once."""
    failures = {
        str(trial.partner_of(place)): trial.failure
        for trial in trials
        if trial.failure and (not passed or trial.failure.code == "data-corrupted")
    }
    if not failures:
        return None
    failure = list(failures.values())[-1]
    return failure._replace(subject=place.port_name, seen=f"{failure.seen} (with {name_some(list(failures))})")
