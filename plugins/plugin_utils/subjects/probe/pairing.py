"""Chooses who calls whom at the peer level. All pairs of a round run side by side."""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

DEFAULT_PARTITION = 0x7FFF


class Place(NamedTuple):
    host: str
    device: str
    port: int

    @property
    def port_name(self) -> str:
        return f"{self.device}/{self.port}"

    def __str__(self) -> str:
        return f"{self.host} {self.port_name}"


class Candidate(NamedTuple):
    """Ports of one `fabric` may reach each other. `partitions` says of each whether the port is a full member.

    `rail` is the port's name and its position among its host's ports of that name. Under an M_Key two InfiniBand
    fabrics can look alike, and then the ports of one rail are the likeliest to be on the same one.
    A routed RoCE port should also reach the `other_rail` of other hosts.
    """

    place: Place
    fabric: Hashable
    rail: Hashable
    partitions: Mapping[int, bool]
    has_gateway: bool = False
    other_rail: Hashable = None


class Pair(NamedTuple):
    caller: Place
    callee: Place
    partition: int


class _Pool:
    """Hands out partners in turn, in a time that does not grow with the cluster."""

    def __init__(self, members: Iterable[Candidate] = (), is_gone: Callable[[Place], bool] = lambda _: False) -> None:
        self._queues: dict[Hashable, deque[Candidate]] = defaultdict(deque)
        self._is_gone = is_gone
        for member in members:
            self.add(member)

    def add(self, member: Candidate) -> None:
        for partition, full in member.partitions.items():
            for rail in (member.rail, None):
                self._queues[member.fabric, rail, partition, full].append(member)

    def partners(self, seeker: Candidate, rail: Hashable) -> Iterator[tuple[Candidate, int]]:
        # Jobs run in the named partitions, so those come first.
        for partition, full in sorted(seeker.partitions.items(), key=lambda item: item[0] == DEFAULT_PARTITION):
            for other_full in (True, False) if full else (True,):
                queue = self._queues[seeker.fabric, rail, partition, other_full]
                for _ in range(len(queue)):
                    member = queue.popleft()
                    if not self._is_gone(member.place):
                        queue.append(member)
                        yield member, partition


def next_pairs(
    candidates: Sequence[Candidate],
    proven: Collection[Place],
    tried: Collection[frozenset[Place]],
    bystanders: Collection[Place] = (),
    *,
    across_rails: bool = False,
) -> list[Pair]:
    """A partner for each port that is not yet proven. In a round a port either makes one call, or answers any number.

    A proven partner is best, since a failure with it blames the caller. Next is one that needs a partner itself.
    `bystanders` need none, and answer only where no other port can.
    `across_rails` prefers a port's `other_rail` to its own.
    """
    busy: set[Place] = set()
    waiting = [
        candidate for candidate in candidates if candidate.place not in proven and candidate.place not in bystanders
    ]
    trusted = _Pool(candidate for candidate in candidates if candidate.place in proven)
    # From the far end of the inventory, which is the likeliest to be on another switch.
    free = _Pool(reversed(waiting), busy.__contains__)
    answering = _Pool()
    standing_by = _Pool(candidate for candidate in candidates if candidate.place in bystanders)

    pairs = []
    # Limited members choose first, or the few full members might all be callers by then.
    for caller in sorted(waiting, key=lambda candidate: any(candidate.partitions.values())):
        if caller.place in busy:
            continue
        options = (
            (pool, callee, partition)
            for rail in ((across_rails and caller.other_rail) or caller.rail, None)
            for pool in (trusted, free, answering, standing_by)
            for callee, partition in pool.partners(caller, rail)
            if callee.place.host != caller.place.host and frozenset((caller.place, callee.place)) not in tried
        )
        if choice := next(options, None):
            pool, callee, partition = choice
            pairs.append(Pair(caller.place, callee.place, partition))
            busy |= {caller.place, callee.place}
            if pool is free:
                answering.add(callee)
    return pairs
