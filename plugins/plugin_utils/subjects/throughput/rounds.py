"""Chooses the pairs of the next round. The number of rounds does not depend on the number of hosts."""

import math
import random
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, zip_longest

from ..probe.api import Place
from .analysis import Analysis
from .model import Group, Kind, Pair

MOST_ROUNDS = 12
_FIRST_ROUNDS = (Kind.CROSS, Kind.CROSS, Kind.CROSS, Kind.LOCAL)
# A suspect is slow once this many further rounds have not cleared it.
_RETRIES = 2


def next_round(analyses: Sequence[Analysis]) -> tuple[Kind, list[Pair]] | None:
    """None when the test is over. All groups stream in the same rounds."""
    kinds = [each.kind for each in analyses[0].rounds] if analyses else []
    number = len(kinds)
    if number < len(_FIRST_ROUNDS):
        kind = _FIRST_ROUNDS[number]
        choose = _across_leaves if kind == Kind.CROSS else _within_leaves
        pairs = [pair for each in analyses for pair in choose(each.group, number)]
        return (kind, pairs) if pairs else None
    if Kind.LEAF_RETRY not in kinds and number < MOST_ROUNDS - _RETRIES and _port_retries_help(analyses, kinds):
        pairs = [pair for each in analyses for pair in _port_retries(each, number)]
        if pairs:
            return Kind.PORT_RETRY, pairs
    if kinds.count(Kind.LEAF_RETRY) < _RETRIES:
        pairs = [pair for each in analyses for pair in _leaf_retries(each, number)]
        if pairs:
            return Kind.LEAF_RETRY, pairs
    return None


def _port_retries_help(analyses: Sequence[Analysis], kinds: Sequence[Kind]) -> bool:
    """Suspects can slow one another, or wait for a partner. So the retries go on while they still clear some."""
    if kinds.count(Kind.PORT_RETRY) < _RETRIES:
        return True
    return any(each.cleared - Analysis(each.group, each.rounds[:-_RETRIES]).cleared for each in analyses)


def _across_leaves(group: Group, number: int) -> list[Pair]:
    """Whole leaves face each other, and other ones in each round. So a slow leaf slows any other only once."""
    leaves = _by_leaf(group)
    unknown = leaves.pop(None, [])
    shuffle = random.Random(number).shuffle
    for places in (*leaves.values(), unknown):
        shuffle(places)
    # By size, so that few ports are left over.
    ordered = sorted(leaves.values(), key=len, reverse=True)
    pairs: list[Pair] = []
    left: list[Place] = []
    for one, other in _opponents(ordered, number):
        pairs += _match(one, other, left)
    # Without switches to go by, a random partner is nearly always on another one.
    left += unknown
    leaf_of = {member.place: member.leaf for member in group.members}
    half = len(left) // 2
    last: list[Place] = []
    pairs += _match(
        left[:half], left[half:], last, lambda one, other: not leaf_of[one] or leaf_of[one] != leaf_of[other]
    )
    return pairs + _neighbours(last, [])


def _opponents(leaves: Sequence[list[Place]], number: int) -> list[tuple[list[Place], list[Place]]]:
    """One day of a round-robin tournament. With an odd number of leaves, one of them rests."""
    seats = [*leaves, *([[]] * (len(leaves) % 2))]
    if not seats:
        return []
    rest = deque(seats[1:])
    rest.rotate(number * max(len(rest) // len(_FIRST_ROUNDS), 1))
    table = [seats[0], *rest]
    return [(table[index], table[-1 - index]) for index in range(len(table) // 2)]


def _within_leaves(group: Group, number: int) -> list[Pair]:
    """No uplink is used, so this shows each port's own speed, even on an oversubscribed fabric."""
    left: list[Place] = []
    pairs = [pair for places in _by_leaf(group).values() for pair in _neighbours(places, left)]
    return pairs + _neighbours(left, [])


def _port_retries(analysis: Analysis, number: int) -> list[Pair]:
    """A cleared partner for each suspect: on the same leaf if possible, and one that it has not had yet."""
    cleared = [place for place in analysis.leaf_of if place in analysis.cleared]
    random.Random(number).shuffle(cleared)
    on_leaf = defaultdict(list)
    for place in cleared:
        on_leaf[analysis.leaf_of[place]].append(place)
    # If partners are few, those that have had the fewest tests choose first.
    suspects = sorted(analysis.suspects, key=lambda place: len(analysis.tests.get(place, ())))
    busy: set[Place] = set()
    pairs = []
    for suspect in suspects[: len(cleared)]:
        tried = {test.partner_of(suspect) for test in analysis.tests.get(suspect, ())}
        near = on_leaf[leaf] if (leaf := analysis.leaf_of[suspect]) else _near_in_order(analysis, suspect)
        choices = chain.from_iterable(
            (place for place in places if repeats or place not in tried)
            for places in (near, cleared)
            for repeats in (False, True)
        )
        partner = next((place for place in choices if place not in busy and place.host != suspect.host), None)
        if partner:
            busy.add(partner)
            pairs.append((suspect, partner))
    return pairs


def _near_in_order(analysis: Analysis, place: Place) -> list[Place]:
    position, members = analysis.positions[place], analysis.group.members
    near = (
        members[index].place
        for step in (1, 2, 3)
        for index in (position - step, position + step)
        if 0 <= index < len(members)
    )
    return [other for other in near if other in analysis.cleared]


def _leaf_retries(analysis: Analysis, number: int) -> list[Pair]:
    """All ports of the suspect leaves, with partners that are spread over the others, so that those are not loaded."""
    suspects = set(analysis.suspect_leaves)
    leaves = {
        leaf: [place for place in places if place in analysis.cleared]
        for leaf, places in _by_leaf(analysis.group).items()
        if leaf
    }
    streaming = [place for leaf in analysis.suspect_leaves for place in leaves[leaf]]
    others = [deque(places) for leaf, places in leaves.items() if leaf not in suspects]
    random.Random(number).shuffle(others)
    # A fat tree routes to the same position of every leaf through the same spine, so each leaf gives other positions.
    for index, places in enumerate(others):
        places.rotate(-index * math.ceil(len(streaming) / len(others)))
    return _match(streaming, (place for row in zip_longest(*others) for place in row if place), [])


def _by_leaf(group: Group) -> dict[str | None, list[Place]]:
    leaves = defaultdict(list)
    for member in group.members:
        leaves[member.leaf].append(member.place)
    return dict(leaves)


def _match(
    ones: Iterable[Place],
    others: Iterable[Place],
    left: list[Place],
    fits: Callable[[Place, Place], bool] = lambda one, other: True,
) -> list[Pair]:
    """Gives each of `ones` the first free one of `others` on another host. Adds those without a partner to `left`."""
    free, pairs = dict.fromkeys(others), []
    for one in ones:
        other = next((other for other in free if other.host != one.host and fits(one, other)), None)
        if other:
            del free[other]
            pairs.append((one, other))
        else:
            left.append(one)
    left.extend(free)
    return pairs


def _neighbours(places: Iterable[Place], left: list[Place]) -> list[Pair]:
    """Pairs each port with the next one of another host. Adds those without a partner to `left`."""
    waiting: list[Place] = []
    pairs = []
    for place in places:
        if waiting and waiting[-1].host != place.host:
            pairs.append((waiting.pop(), place))
        else:
            waiting.append(place)
    left.extend(waiting)
    return pairs
