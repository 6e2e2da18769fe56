"""Reads what the peer level has found so far from the results of its steps."""

import ipaddress
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from ....module_utils.base.finding import Finding
from ....module_utils.subjects.probe.addressing import FULL_MEMBER, INFINIBAND, IWARP, ROCE_V2
from ...core.cluster import Cluster, Host, StepResult
from ..links.fabrics import fabrics_of
from .pairing import DEFAULT_PARTITION, Candidate, Place
from .plan import STAGE

MODULE = "probe_peer"
# The second round finds a failed pair's culprit. The third is for when no port had passed the first.
ROUNDS = (1, 2, 3)

Entry = dict[str, Any]
Links = dict[tuple[Place, Place], Entry]


class Trial(NamedTuple):
    """One that neither passed nor has a failure was broken off, and says nothing of either port."""

    caller: Place
    callee: Place
    partition: str
    passed: bool
    failure: Finding | None

    def partner_of(self, place: Place) -> Place:
        return self.callee if self.caller == place else self.caller


class RoceNetwork(NamedTuple):
    """`network` is None for ports that are each alone in their IP network, and so are likely to be routed."""

    transport: str
    is_ipv6: bool
    network: str | None


def is_assumed(candidate: Candidate) -> bool:
    """Whether it is only a guess that the port should reach its partners."""
    return isinstance(candidate.fabric, RoceNetwork) and candidate.fabric == (ROCE_V2, candidate.fabric.is_ipv6, None)


def stage(step: str, number: int | str) -> str:
    return f"{step}-{number}"


def standing_probes(host: Host) -> list[StepResult]:
    """The prove stage voids the probes of a rollout before it: the host has changed since."""
    results = host.results_of("probe")
    return results[max((index for index, result in enumerate(results) if result.stage == STAGE), default=0) :]


def before_the_proof(host: Host) -> Host:
    return replace(host, results=[each for each in host.results if each.stage != STAGE and each.module != MODULE])


def entries(cluster: Cluster) -> dict[Place, Entry]:
    """What the latest probe of each port said."""
    return {
        Place(host.name, entry["device"], entry["port"]): entry
        for host in cluster.hosts.values()
        for result in standing_probes(host)
        for entry in result.values.get("ports", ())
    }


def links_of(cluster: Cluster, stage_name: str) -> Links:
    """By the port that took the step, and its partner."""
    return {
        (Place(host.name, link["device"], link["port"]), Place(*link["partner"])): link
        for host in cluster.hosts.values()
        for result in host.results_of(MODULE)
        if result.stage == stage_name
        for link in result.values.get("links", ())
    }


def session_of(host: Host, stage_name: str) -> str | None:
    return next((result.values.get("session") for result in host.results if result.stage == stage_name), None)


def trials_of(cluster: Cluster, number: int | str) -> Iterator[Trial]:
    answers, exchanges = (links_of(cluster, stage(step, number)) for step in ("answer", "exchange"))
    for (caller, callee), offer in links_of(cluster, stage("offer", number)).items():
        last = exchanges.get((caller, callee)) or answers.get((callee, caller), {})
        failure = Finding(**last["failure"]) if "failure" in last else None
        yield Trial(caller, callee, offer["partition"], last.get("proven", False), failure)


def trials_by_port(cluster: Cluster) -> dict[Place, list[Trial]]:
    found = defaultdict(list)
    for number in ROUNDS:
        for trial in trials_of(cluster, number):
            found[trial.caller].append(trial)
            found[trial.callee].append(trial)
    return found


def dropped_out(host: Host) -> bool:
    """A step failed on the host itself, and its finding says why."""
    return any(result.failed for result in host.results_of(MODULE))


def candidates(cluster: Cluster, probed: dict[Place, Entry] | None = None) -> list[Candidate]:
    """Of the ports that were `probed`: by default, all that have been."""
    # iWARP connects only through a listening TCP port, and the peer level opens none.
    ready = {
        place: entry
        for place, entry in (entries(cluster) if probed is None else probed).items()
        if entry.get("ready_for_peer") and entry["transport"] != IWARP and not dropped_out(cluster.hosts[place.host])
    }
    if not ready:
        return []
    hosts_on = defaultdict(set)
    for place, entry in ready.items():
        hosts_on[entry.get("network")].add(place.host)

    rails = {name: _rails(host) for name, host in cluster.hosts.items()}
    fabrics = _infiniband_fabrics(cluster, rails)

    found = []
    for place, entry in ready.items():
        if place.port_name not in rails[place.host]:
            continue
        gid = ipaddress.IPv6Address(entry["gid"])
        fabric: Hashable
        if entry["transport"] == INFINIBAND:
            fabric = INFINIBAND, gid.packed[:8], fabrics[place.host, place.port_name]
        else:
            network = entry.get("network") if len(hosts_on[entry.get("network")]) > 1 else None
            fabric = RoceNetwork(entry["transport"], gid.ipv4_mapped is None, network)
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


def _partitions(entry: Entry) -> dict[int, bool]:
    if entry["transport"] != INFINIBAND:
        return {DEFAULT_PARTITION: True}
    # Sorted, so that a port which is in a partition both ways counts as full.
    return {key & ~FULL_MEMBER: bool(key & FULL_MEMBER) for key in sorted(int(text, 16) for text in entry["pkeys"])}
