"""Groups wrong cables that belong together, such as a swapped pair, and words the work that puts them right."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..layout import components
from ..model import SWITCH, End, cable


class Difference(NamedTuple):
    """Each cable is given as the end that stays, and then the end that moves."""

    actual: list[tuple[End, End]]
    planned: list[tuple[End, End]]

    @property
    def seen(self) -> str:
        return " and ".join(cable(*each) for each in self.actual)

    @property
    def wanted(self) -> str:
        return " and ".join(cable(*each) for each in self.planned)

    @property
    def work(self) -> str:
        now, later = dict(self.actual), dict(self.planned)
        moves = [f"move the cable of {end} from {now[end]} to {later[end]}" for end in now if end in later]
        if len(moves) == len(now) == len(later) == 2:
            one, other = now.values()
            return f"swap the cables in {one} and {other}: {moves[0]}, and {moves[1]}"
        removals = [f"remove the cable {cable(end, now[end])}" for end in now if end not in later]
        additions = [f"connect {end} to {later[end]}" for end in later if end not in now]
        return ", and ".join([*removals, *moves, *additions])


def differences(unmet: Mapping[End, End]) -> Iterator[Difference]:
    """Takes the planned cables that are not there, each from one of its ends.

    A port has one planned and one actual peer at most, so these cables form chains and rings, in which the two kinds
    alternate. Every second port of a chain can keep its cable.
    """
    planned = {**unmet, **{b: a for a, b in unmet.items()}}

    def next_to(end: End) -> list[End]:
        return [other for other in (planned.get(end), end.peer) if other]

    for chain in components(unmet, next_to):
        stays = {chain[0]: True}
        for end in chain:
            stays.update({other: not stays[end] for other in next_to(end) if other not in stays})
        choices = (
            Difference(
                [(end, end.peer) for end in kept if end.peer], [(end, planned[end]) for end in kept if end in planned]
            )
            for kept in ([end for end in chain if stays[end] == side] for side in (True, False))
        )
        yield min(choices, key=_effort)


def _effort(difference: Difference) -> tuple[int, int, int]:
    """Prefers few steps, at few devices, and at switches, whose ports are labelled."""
    moved = [end.node for _, end in (*difference.actual, *difference.planned)]
    steps = {end for end, _ in (*difference.actual, *difference.planned)}
    return len(steps), len({node.host or node for node in moved}), sum(node.kind != SWITCH for node in moved)
