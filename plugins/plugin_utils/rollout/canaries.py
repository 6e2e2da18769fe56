"""Judges a change by its canaries: those that the marks name, and the hosts that show it without a mark."""

from collections.abc import Callable, Iterable, Mapping, Set
from enum import IntEnum
from typing import NamedTuple

from ...module_utils.base.finding import Finding
from ...module_utils.maintenance.marks import Mark
from ..core.cluster import Cluster, Host
from .change import Change, PendingWork, Result, Status
from .proof import gap_in_record, lost_mode, lost_port
from .turn import Turn, turns_in


class State(IntEnum):
    """The worst first. One that is RELEASED never got the change, or is forgotten at the admin's word."""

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


def turns_of(cluster: Cluster) -> dict[str, list[Turn]]:
    results = {name: host.results for name, host in cluster.hosts.items()} | cluster.before_loss
    return {name: turns for name, own in results.items() if (turns := turns_in(own))}


def results_by_change(
    cluster: Cluster, results_on: Callable[[Host], Iterable[Result]]
) -> dict[Change, dict[str, Result]]:
    """A host's worst card speaks for it."""
    found: dict[Change, dict[str, Result]] = {}
    for host in cluster.hosts.values():
        for result in results_on(host):
            earlier = found.setdefault(result.change, {}).get(host.name, result)
            worst = min(earlier, _weighed(host, result), key=lambda each: each.status)
            found[result.change][host.name] = worst._replace(cards=sorted({*earlier.cards, *result.cards}))
    return found


def _weighed(host: Host, result: Result) -> Result:
    """A host speaks for a change only if all of its ports can be put to the proof."""
    doubt = gap_in_record(host) or ("a step failed there, so it cannot be probed" if host.failed else None)
    return result._replace(status=Status.UNCLEAR, why=doubt) if doubt and result.status == Status.RUNNING else result


class Judge:
    def __init__(self, cluster: Cluster, busy: Mapping[str, PendingWork], forgotten: Set[str]) -> None:
        self.cluster, self.busy, self.forgotten = cluster, busy, forgotten
        self.turns = turns_of(cluster)

    def canaries(self, change: Change, marks: Mapping[str, Mark], results: Mapping[str, Result]) -> list[Canary]:
        """The worst first. If all are released, the change needs a new canary."""
        found = {name: self._marked(change, mark, results.get(name)) for name, mark in marks.items()}
        others = [name for name in {**results, **self.turns} if name not in marks and name not in self.forgotten]
        for name in others:
            turn, result = self._turn(name, change), results.get(name)
            if canary := self._failed(name, turn, result) or self._concluded(change, name, turn, result):
                found[name] = canary._replace(mark=self._new_mark(change, name, turn, result))
        if all(canary.state == State.RELEASED for canary in found.values()):
            shown = {name: results[name] for name in others if name in results}
            found |= {canary.name: canary for canary in self._unmarked(change, shown)}
        return sorted(found.values(), key=lambda canary: canary.state)

    def _marked(self, change: Change, mark: Mark, result: Result | None) -> Canary:
        name, host = mark.canary, self.cluster.hosts.get(mark.canary)
        turn = self._turn(name, change)
        if name in self.forgotten or (turn and _was_spared(change, turn, result)):
            return Canary(name, State.RELEASED)
        if known := self._failed(name, turn, result) or self._concluded(change, name, turn, result):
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
        if result is None or result.status == Status.UNCLEAR:
            return Canary(name, State.UNPROVEN, result.why if result else "it does not run there", mark)
        return Canary(name, State.TO_PROVE, mark=mark)

    def _unmarked(self, change: Change, results: Mapping[str, Result]) -> list[Canary]:
        """Where the marks have been cleared, or the modules were used alone."""
        running = [name for name, result in results.items() if result.status == Status.RUNNING]
        if running:
            return [Canary(name, State.TO_PROVE) for name in running if results[name].vouches][:1]
        retrying = [name for name in results if self._has_work_for(name, change)]
        name = next(iter(retrying or results), None)
        if name is None:
            return []
        mark = self._new_mark(change, name, None, results[name]) if results[name].vouches else None
        return [Canary(name, State.TO_RETRY if retrying else State.UNPROVEN, results[name].why, mark)]

    @staticmethod
    def _failed(name: str, turn: Turn | None, result: Result | None) -> Canary | None:
        if turn and turn.failure and (turn.touched or not turn.changing):
            return Canary(name, State.FAILED, turn.failure.seen)
        if result and result.status == Status.FAILED:
            return Canary(name, State.FAILED, result.why, error=result.error)
        return None

    def _concluded(self, change: Change, name: str, turn: Turn | None, result: Result | None) -> Canary | None:
        if not (turn and turn.passed and change in turn.proof.proves and result):
            return None
        if turn.conclusion is None:
            is_cut_short = self.cluster.hosts[name].failed
            return Canary(name, State.UNPROVEN, result.why) if is_cut_short else Canary(name, State.TO_PROVE)
        doubt = turn.conclusion.doubt or result.why
        return Canary(name, State.UNPROVEN if doubt else State.PROVEN, doubt)

    @staticmethod
    def _new_mark(change: Change, name: str, turn: Turn | None, result: Result | None) -> Mark:
        way_back = (turn and turn.proof.tests[change]) or (result and result.way_back)
        return Mark(change.key, name, way_back or "", list(turn.proof.owed) if turn else [])

    def _turn(self, name: str, change: Change) -> Turn | None:
        return next((turn for turn in self.turns.get(name, [])[::-1] if change in turn.proof.tests), None)

    def _has_work_for(self, name: str, change: Change) -> bool:
        return name in self.busy and (change in self.busy[name].changes or change in self.busy[name].may_load)

    def _absence(self, name: str) -> str:
        if name in self.cluster.lost:
            return "that host does not answer"
        return (
            "that host is not in this run" if name in self.cluster.inventory.hosts else "that host left the inventory"
        )


def _was_spared(change: Change, turn: Turn, result: Result | None) -> bool:
    """The host was refused before anything happened, or its turn has ended without the reboot that loads the change."""
    was_not_loaded = change in turn.proof.by_reboot and result is None and not turn.failure
    return change in turn.proof.first_try and (not turn.touched or was_not_loaded)
