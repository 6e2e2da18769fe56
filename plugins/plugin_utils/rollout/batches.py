"""Puts hosts in the order in which they are interrupted: canaries, then batches, then each subnet manager alone."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field

from ...module_utils.maintenance.subnet_managers import holds_master
from ..core.cluster import Cluster, Host
from ..core.inventory import Inventory
from ..core.pending import CanaryKey
from .proof import is_whole
from .variables import RolloutSettings
from .work import HostWork

SM_GROUP = "subnet_managers"


@dataclass
class Schedule:
    """`waiting` has the hosts that are in no batch, each with a change that no canary will prove in this run."""

    batches: list[list[str]] = field(default_factory=list)
    canaries: dict[CanaryKey, str] = field(default_factory=dict)
    waiting: dict[str, CanaryKey] = field(default_factory=dict)


def apart_groups(inventory: Inventory) -> dict[str, set[str]]:
    """By host, its groups of which no two hosts may be down at once."""
    found: dict[str, set[str]] = {}
    for group in {
        group for settings in inventory.hosts.values() for group in RolloutSettings.of(settings).activation_apart
    }:
        for name in inventory.groups.get(group, ()):
            found.setdefault(name, set()).add(group)
    return found


def is_master(host: Host) -> bool:
    return any(map(holds_master, host.survey.ports))


def may_go_first(host: Host, forgotten: Set[str]) -> bool:
    return RolloutSettings.of(host.settings).canary is not False and host.name not in forgotten


class Scheduler:
    """Made again after a batch that passed, a schedule has the batches that are left.

    `canaries` are those that an earlier run has chosen. Hosts in `never_first` do not become one.
    """

    def __init__(
        self, cluster: Cluster, proven: Set[CanaryKey], canaries: Mapping[CanaryKey, str], never_first: Set[str]
    ) -> None:
        self.cluster, self.never_first = cluster, never_first
        self.passed, self.result = set(proven), Schedule(canaries=dict(canaries))
        self.apart = apart_groups(cluster.inventory)
        self.sm_hosts = set(cluster.inventory.groups.get(SM_GROUP, ()))

    def schedule(self, pending: Sequence[HostWork]) -> Schedule:
        self.sm_hosts |= {work.host.name for work in pending if is_master(work.host)}
        queue = {work.host.name: work for work in self._ranked(pending)}
        self._choose_canaries(queue.values())
        size = min((_batch_size(work.host, len(self.cluster.inventory.enabled)) for work in pending), default=1)
        while batch := self._next_batch(queue, size):
            self.result.batches.append([work.host.name for work in batch])
            for work in batch:
                by_reboot = {each for each in work.may_load if self.result.canaries.get(each) == work.host.name}
                self.passed |= (self._unproven(work) - work.staged_only) | by_reboot
                del queue[work.host.name]
        self.result.waiting = {name: min(self._awaited(work)) for name, work in queue.items()}
        return self.result

    def _ranked(self, pending: Sequence[HostWork]) -> list[HostWork]:
        # The fewer hosts that share a host's role, the more it would be missed.
        group_size: dict[str, int] = {}
        for members in self.cluster.inventory.groups.values():
            for name in members:
                group_size[name] = min(group_size.get(name, len(members)), len(members))

        def rank(work: HostWork) -> tuple[int, ...]:
            name, host = work.host.name, work.host
            # The master goes last, so that the fabric fails over only once.
            last = (name in self.sm_hosts, is_master(host))
            return *last, not work.begun, not is_whole(host), name in self.apart, -group_size.get(name, 0), work.rank

        return sorted(pending, key=rank)

    def _choose_canaries(self, ranked: Iterable[HostWork]) -> None:
        """One host takes all of its changes that are left, so that canaries do not wait for each other in a circle."""
        for work in sorted(ranked, key=lambda work: not RolloutSettings.of(work.host.settings).canary):
            if may_go_first(work.host, self.never_first):
                for change in self._unproven(work):
                    self.result.canaries.setdefault(change, work.host.name)

    def _next_batch(self, queue: Mapping[str, HostWork], size: int) -> list[HostWork]:
        names = {name for change, name in self.result.canaries.items() if change not in self.passed}
        canaries = [work for name, work in queue.items() if name in names] if names else []
        canaries = [work for work in canaries if not self._awaited(work)]
        ordinary = [work for work in canaries if work.host.name not in self.sm_hosts]
        return self._fill(ordinary, size) or self._fill(queue.values(), size, canaries)

    def _fill(self, works: Iterable[HostWork], size: int, canaries: Sequence[HostWork] = ()) -> list[HostWork]:
        batch: list[HostWork] = []
        groups: set[str] = set()
        for work in works:
            if self._awaited(work):
                continue
            if work.host.name in self.sm_hosts:
                return batch or [(canaries or [work])[0]]
            own = self.apart.get(work.host.name, set()) if work.interrupts else set()
            if groups.isdisjoint(own):
                batch.append(work)
                groups |= own
            if len(batch) == size:
                break
        return batch

    def _unproven(self, work: HostWork) -> set[CanaryKey]:
        return work.changes.keys() - self.passed if work.waits else set()

    def _awaited(self, work: HostWork) -> set[CanaryKey]:
        return {change for change in self._unproven(work) if self.result.canaries.get(change) != work.host.name}


def _batch_size(host: Host, hosts: int) -> int:
    size = RolloutSettings.of(host.settings).activation_batch
    return max(1, hosts * int(size[:-1]) // 100) if size.endswith("%") else int(size)
