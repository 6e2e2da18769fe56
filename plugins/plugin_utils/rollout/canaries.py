"""Finds the state of a change's canaries: those that the marks name, and hosts that have the change without a mark."""

from collections.abc import Callable, Iterable, Mapping, Set
from enum import IntEnum
from typing import NamedTuple

from ...module_utils.base.finding import Finding
from ...module_utils.maintenance.marks import Mark
from ..core.cluster import Cluster, Host
from ..core.pending import CanaryKey, CanaryResult, Health
from .attempt import Attempt, attempts_in
from .proof import gap_in_record, lost_mode, lost_port
from .work import HostWork


class State(IntEnum):
    """The worst first. One that is RELEASED never got the change, or is named in rdma_forget_canary."""

    FAILED = 0
    UNPROVEN = 1
    TO_RETRY = 2
    TO_PROVE = 3
    PROVEN = 4
    RELEASED = 5


class Canary(NamedTuple):
    """`mark` is what the hosts are to remember of it while it is not proven. `error` is not yet on its host."""

    name: str
    state: State
    why: str = ""
    mark: Mark | None = None
    error: Finding | None = None


def attempts_of(cluster: Cluster) -> dict[str, list[Attempt]]:
    results = {name: host.results for name, host in cluster.hosts.items()} | cluster.before_loss
    return {name: attempts for name, own in results.items() if (attempts := attempts_in(own))}


def results_by_change(
    cluster: Cluster, results_on: Callable[[Host], Iterable[CanaryResult]]
) -> dict[CanaryKey, dict[str, CanaryResult]]:
    """The result of a host is that of its worst card."""
    found: dict[CanaryKey, dict[str, CanaryResult]] = {}
    for host in cluster.hosts.values():
        for result in results_on(host):
            earlier = found.setdefault(result.key, {}).get(host.name, result)
            worst = min(earlier, _weighed(host, result), key=lambda each: each.health)
            found[result.key][host.name] = worst._replace(cards=sorted({*earlier.cards, *result.cards}))
    return found


def _weighed(host: Host, result: CanaryResult) -> CanaryResult:
    """A host counts for a change only if all of its ports can be probed."""
    doubt = gap_in_record(host) or ("a step failed there, so it cannot be probed" if host.failed else None)
    return result._replace(health=Health.UNCLEAR, why=doubt) if doubt and result.health == Health.RUNNING else result


class CanaryStates:
    def __init__(self, cluster: Cluster, busy: Mapping[str, HostWork], forgotten: Set[str]) -> None:
        self.cluster, self.busy, self.forgotten = cluster, busy, forgotten
        self.attempts = attempts_of(cluster)

    def canaries(
        self, change: CanaryKey, marks: Mapping[str, Mark], results: Mapping[str, CanaryResult]
    ) -> list[Canary]:
        """The worst first. If all are released, the change needs a new canary."""
        found = {name: self._marked(change, mark, results.get(name)) for name, mark in marks.items()}
        others = [name for name in {**results, **self.attempts} if name not in marks and name not in self.forgotten]
        for name in others:
            attempt, result = self._attempt(name, change), results.get(name)
            if canary := self._failed(name, attempt, result) or self._concluded(change, name, attempt, result):
                found[name] = canary._replace(mark=self._new_mark(change, name, attempt, result))
        if all(canary.state == State.RELEASED for canary in found.values()):
            shown = {name: results[name] for name in others if name in results}
            found |= {canary.name: canary for canary in self._unmarked(change, shown)}
        return sorted(found.values(), key=lambda canary: canary.state)

    def _marked(self, change: CanaryKey, mark: Mark, result: CanaryResult | None) -> Canary:
        name, host = mark.canary, self.cluster.hosts.get(mark.canary)
        attempt = self._attempt(name, change)
        if name in self.forgotten or (attempt and _was_spared(change, attempt, result)):
            return Canary(name, State.RELEASED)
        if known := self._failed(name, attempt, result) or self._concluded(change, name, attempt, result):
            return known._replace(mark=mark)
        if host is None:
            return Canary(name, State.UNPROVEN, self._absence(name), mark)
        if self._has_work_for(name, change):
            return Canary(name, State.TO_RETRY, mark=mark)
        if lost := lost_port(mark.ports, host.survey, host.settings.port_requests):
            return Canary(name, State.FAILED, lost.seen, mark, lost)
        if lost := lost_mode(mark.ports, host.survey, host.settings.port_requests):
            # It is no error on a host that is about to be switched back.
            return Canary(name, State.FAILED, lost.seen, mark, None if name in self.busy else lost)
        if result is None or result.health == Health.UNCLEAR:
            return Canary(name, State.UNPROVEN, result.why if result else "it does not run there", mark)
        return Canary(name, State.TO_PROVE, mark=mark)

    def _unmarked(self, change: CanaryKey, results: Mapping[str, CanaryResult]) -> list[Canary]:
        """Where the marks have been cleared, or the modules were used alone."""
        running = [name for name, result in results.items() if result.health == Health.RUNNING]
        if running:
            return [Canary(name, State.TO_PROVE) for name in running if results[name].eligible][:1]
        retrying = [name for name in results if self._has_work_for(name, change)]
        name = next(iter(retrying or results), None)
        if name is None:
            return []
        mark = self._new_mark(change, name, None, results[name]) if results[name].eligible else None
        return [Canary(name, State.TO_RETRY if retrying else State.UNPROVEN, results[name].why, mark)]

    @staticmethod
    def _failed(name: str, attempt: Attempt | None, result: CanaryResult | None) -> Canary | None:
        if attempt and attempt.failure and (attempt.touched or not attempt.changing):
            return Canary(name, State.FAILED, attempt.failure.seen)
        if result and result.health == Health.FAILED:
            return Canary(name, State.FAILED, result.why, error=result.error)
        return None

    def _concluded(
        self, change: CanaryKey, name: str, attempt: Attempt | None, result: CanaryResult | None
    ) -> Canary | None:
        if not (attempt and attempt.passed and change in attempt.proof.proves and result):
            return None
        if attempt.conclusion is None:
            is_cut_short = self.cluster.hosts[name].failed
            return Canary(name, State.UNPROVEN, result.why) if is_cut_short else Canary(name, State.TO_PROVE)
        doubt = attempt.conclusion.doubt or result.why
        return Canary(name, State.UNPROVEN if doubt else State.PROVEN, doubt)

    @staticmethod
    def _new_mark(change: CanaryKey, name: str, attempt: Attempt | None, result: CanaryResult | None) -> Mark:
        way_back = (attempt and attempt.proof.tests[change]) or (result and result.way_back)
        return Mark(change.stored, name, way_back or "", list(attempt.proof.owed) if attempt else [])

    def _attempt(self, name: str, change: CanaryKey) -> Attempt | None:
        return next((attempt for attempt in self.attempts.get(name, [])[::-1] if change in attempt.proof.tests), None)

    def _has_work_for(self, name: str, change: CanaryKey) -> bool:
        return name in self.busy and (change in self.busy[name].changes or change in self.busy[name].may_load)

    def _absence(self, name: str) -> str:
        if name in self.cluster.lost:
            return "that host does not answer"
        return (
            "that host is not in this run" if name in self.cluster.inventory.hosts else "that host left the inventory"
        )


def _was_spared(change: CanaryKey, attempt: Attempt, result: CanaryResult | None) -> bool:
    """The host was refused before anything happened, or needed no reboot, which alone loads the change."""
    was_not_loaded = change in attempt.proof.by_reboot and result is None and not attempt.failure
    return change in attempt.proof.first_try and (not attempt.touched or was_not_loaded)
