"""Puts hosts in the order in which they are interrupted: canaries, then batches, then each subnet manager alone."""

from collections.abc import Hashable, Iterable, Sequence, Set
from dataclasses import dataclass
from typing import Generic, TypeVar

from ...module_utils.activation.managers import holds_master
from ..rack import Host, Rack

MANAGERS = "subnet_managers"

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Candidate(Generic[Key]):
    """`trials` are what a canary must have proven first. `unproven` are those that this host could not prove."""

    host: Host
    trials: Set[Key] = frozenset()
    unproven: Set[Key] = frozenset()

    @property
    def waits(self) -> bool:
        return self.host.settings.activation_canary == "require"


@dataclass
class Schedule(Generic[Key]):
    """`waiting` has the hosts that are in no batch, each with a trial that its canary will not prove in this run."""

    batches: list[list[str]]
    canaries: dict[Key, str]
    waiting: dict[str, Key]


def schedule(rack: Rack, candidates: Sequence[Candidate[Key]], proven: Iterable[Key] = ()) -> Schedule[Key]:
    """Candidates come best canary first. Made again after a batch that passed, this gives the batches that are left."""
    managers = set(rack.inventory.groups.get(MANAGERS, ()))
    managers |= {each.host.name for each in candidates if _is_master(each.host)}
    ordinary = [each for each in candidates if each.host.name not in managers]
    # The master goes last, so that the fabric fails over only once.
    last = sorted((each for each in candidates if each.host.name in managers), key=lambda each: _is_master(each.host))
    size = min((_batch_size(each.host, len(rack.inventory.hosts)) for each in candidates), default=1)

    result: Schedule[Key] = Schedule([], {}, {})
    passed, stuck = set(proven), set[Key]()
    for hosts, most in ((ordinary, size), (last, 1)):
        queue = hosts
        while queue := _without_waiting(queue, stuck, result):
            batch = _canaries(queue, passed, most) or queue[:most]
            for each in (each for each in batch if each.waits):
                result.canaries.update(dict.fromkeys(each.trials - passed, each.host.name))
                stuck |= (each.trials - passed) & each.unproven
                passed |= each.trials - stuck
            names = [each.host.name for each in batch]
            result.batches.append(names)
            taken = set(names)
            queue = [each for each in queue if each.host.name not in taken]
    return result


def _without_waiting(queue: list[Candidate[Key]], stuck: set[Key], result: Schedule[Key]) -> list[Candidate[Key]]:
    for each in queue if stuck else ():
        if each.waits and each.trials & stuck:
            result.waiting[each.host.name] = min(each.trials & stuck, key=str)
    return [each for each in queue if each.host.name not in result.waiting]


def _canaries(queue: list[Candidate[Key]], passed: set[Key], most: int) -> list[Candidate[Key]]:
    chosen, taken = [], set[Key]()
    for each in queue:
        new = each.trials - passed
        if each.waits and new and taken.isdisjoint(new):
            chosen.append(each)
            taken |= new
    return chosen[:most]


def _is_master(host: Host) -> bool:
    return any(map(holds_master, host.survey.ports))


def _batch_size(host: Host, hosts: int) -> int:
    size = host.settings.activation_batch
    return max(1, hosts * int(size[:-1]) // 100) if size.endswith("%") else int(size)
