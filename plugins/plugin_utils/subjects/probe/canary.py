"""Proves a canary across the fabric, with hosts that have not changed as its peers."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ....module_utils.base.finding import Finding
from ....module_utils.subjects.probe.api import IWARP, PROBE, ProbeArgs, ProbedPort
from ...core.cluster import Cluster, Host
from ...core.plan import Plan, Step
from ...core.text import name_some
from ...rollout.attempt import END, PEERS, ROUNDS, Conclusion, ForgetPeers, attempts_in
from ...rollout.proof import Proof, owed_ports, proof_of
from ...rollout.variables import RolloutSettings
from ..roce.api import addresses_of, traffic_class
from .pairing import Candidate, Pair, Place, next_pairs
from .peer_planner import plan_round
from .peers import PeerTest, candidates, is_assumed, peer_tests
from .variables import ProbeSettings


def proof_step(host: Host) -> Step:
    """The probe that follows a host's change in a rollout."""
    settings, wait = ProbeSettings.of(host.settings), RolloutSettings.of(host.settings).activation_wait
    args = ProbeArgs(wait=wait, timeout=settings.probe_timeout, user=settings.probe_user)
    return Step(PROBE, args._replace(addresses=addresses_of(settings), traffic_class=traffic_class(settings)))


def plan_crossing(cluster: Cluster, plan: Plan) -> None:
    """Each stage follows from the results of the one before, so the run plans again in between."""
    proofs = {
        host.name: attempt.proof
        for host in cluster.working()
        for attempt in attempts_in(host.results)[-1:]
        if attempt.awaits_conclusion
    }
    probed: dict[Place, ProbedPort] = {}
    for host in cluster.hosts.values():
        for result in [result for result in host.results_of(PROBE) if result.stage == PEERS][-1:]:
            probed |= {Place(host.name, entry.device, entry.port): entry for entry in result.value.ports or ()}
            plan.add(END, host.name, ForgetPeers())
    if not proofs:
        return
    plan.batches[PEERS] = [list(proofs)]
    if any(proof.probe(cluster.hosts[name].survey) for name, proof in proofs.items()):
        for host in cluster.working():
            _plan_probe(plan, host, proofs.get(host.name))
    ports = candidates(cluster, probed)
    tests: list[PeerTest] = []
    for name in ROUNDS:
        plan_round(cluster, plan, name, partial(_pairs, ports, set(proofs), tests))
        tests += peer_tests(cluster, name)
    assumed = {port.place for port in ports if is_assumed(port)}
    tests = [test for test in tests if test.passed or test.caller not in assumed]
    for name, proof in proofs.items():
        host = cluster.hosts[name]
        own = {place: entry for place, entry in probed.items() if place.host == name}
        for step in (_conclusion(cluster, host, proof, own, tests), *proof.resume):
            plan.add(END, name, replace(step, changes=[]))


def _plan_probe(plan: Plan, host: Host, proof: Proof | None) -> None:
    if probe := (proof or proof_of(host, proof_step(host), owed=owed_ports(host))).probe(host.survey):
        # This only finds the ports that can take part. Their faults are left to each host's own proof.
        args = probe.args._replace(wait=0, for_peers=True, link_checks=False)
        plan.add(PEERS, host.name, replace(probe, args=args, advisory=True))


def _pairs(ports: Sequence[Candidate], canaries: set[str], earlier: Sequence[PeerTest]) -> list[Pair]:
    """A port that fails gets one other peer, since the first may have been at fault."""
    passed = {place for test in earlier if test.passed for place in (test.caller, test.callee)}
    trusted = passed | {port.place for port in ports if port.place.host not in canaries}
    return next_pairs(ports, trusted, {frozenset((test.caller, test.callee)) for test in earlier})


def _conclusion(
    cluster: Cluster, host: Host, proof: Proof, probed: dict[Place, ProbedPort], tests: Sequence[PeerTest]
) -> Conclusion:
    doubts, has_crossed = [], False
    if proof.probe(host.survey) and not probed:
        doubts.append("its probe gave no answer")
    if not proof.has_its_links(host.survey):
        doubts.append("a port there has no link in its new mode")
    cards = {port.name: port.card for port in host.survey.ports}
    for place, entry in probed.items():
        own = [test for test in tests if place in (test.caller, test.callee)]
        passed = any(test.passed for test in own)
        if failure := _failure(place, own, passed):
            return Conclusion(failure=failure)
        has_crossed = has_crossed or passed
        if not passed and (own or not entry.ready_for_peer):
            doubts.append(f"the proof of {place.port_name} across the fabric was broken off")
        elif not passed and not entry.proven and (not proof.cards or cards.get(place.port_name) in proof.cards):
            doubts.append(f"{place.port_name} is a limited member or in a VRF, and this run has no peer for it")
    can_cross = any(entry.transport != IWARP for entry in probed.values())
    if can_cross and not has_crossed and _may_have_a_peer_elsewhere(cluster, host):
        doubts.append("it has no peer in this run, so no byte has crossed the fabric")
    return Conclusion(doubt=next(iter(doubts), ""))


def _may_have_a_peer_elsewhere(cluster: Cluster, host: Host) -> bool:
    accounted_for = {*cluster.hosts, *cluster.images, *RolloutSettings.of(host.settings).forget_canary}
    return not accounted_for.issuperset(cluster.inventory.enabled)


def _failure(place: Place, tests: Sequence[PeerTest], passed: bool) -> Finding | None:
    """Wrong bytes count even if they came only once."""
    failures = {
        str(test.partner_of(place)): test.failure
        for test in tests
        if test.failure and (not passed or test.failure.code == "data-corrupted")
    }
    if not failures:
        return None
    failure = list(failures.values())[-1]
    return failure._replace(subject=place.port_name, seen=f"{failure.seen} (with {name_some(list(failures))})")
