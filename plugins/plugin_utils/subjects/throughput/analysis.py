"""Finds the slow ports and the slow leaf switches of one group, from its rounds so far.

A slow pair proves little: the partner may be the cause, or another stream on the same uplink. A fast pair clears both
ports. So a port counts by its best test, and a leaf by its best round.
"""

import statistics
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from ..probe.api import Place
from .model import Group, Kind, PairTest, Round

SLOW_BELOW = 0.8
FEWEST_TO_COMPARE = 3
_ENOUGH_PORTS = 0.6


class Uplinks(NamedTuple):
    """What the ports of one leaf reached together, with partners on other leaves."""

    gbps_per_port: float
    ports: int

    @property
    def total(self) -> float:
        return self.gbps_per_port * self.ports


class Analysis:
    def __init__(self, group: Group, rounds: Sequence[Round], ended: Collection[Place] = ()) -> None:
        """`ended` are the ports whose process ended before the test did."""
        self.group, self.ended = group, ended
        self.leaf_of = {member.place: member.leaf for member in group.members}
        self.rounds = [
            Round(kind, [test for test in tests if test.one in self.leaf_of and test.other in self.leaf_of])
            for kind, tests in rounds
        ]
        self.tests: dict[Place, list[PairTest]] = defaultdict(list)
        for test in (test for each in self.rounds for test in each.tests):
            self.tests[test.one].append(test)
            self.tests[test.other].append(test)

    @cached_property
    def positions(self) -> dict[Place, int]:
        return {place: position for position, place in enumerate(self.leaf_of)}

    @cached_property
    def gbps(self) -> dict[Place, float]:
        """A port is absent if none of its tests gave a speed."""
        speeds = {place: _known(test.gbps for test in tests) for place, tests in self.tests.items()}
        return {place: max(own) for place, own in speeds.items() if own}

    @cached_property
    def latency_us(self) -> dict[Place, float]:
        times = {place: _known(test.latency_us for test in tests) for place, tests in self.tests.items()}
        return {place: min(own) for place, own in times.items() if own}

    @cached_property
    def usual_gbps(self) -> float | None:
        return statistics.median_high(self.gbps.values()) if self.gbps else None

    @cached_property
    def usual_latency_us(self) -> float | None:
        return statistics.median_low(self.latency_us.values()) if self.latency_us else None

    @cached_property
    def cleared(self) -> set[Place]:
        return {place for place, gbps in self.gbps.items() if gbps >= SLOW_BELOW * (self.usual_gbps or 0)}

    @cached_property
    def suspects(self) -> list[Place]:
        return [place for place in self.leaf_of if place not in self.cleared]

    @cached_property
    def slow_ports(self) -> dict[Place, list[Place]]:
        """Those that stayed slow on a quiet fabric, each with the partners that show it."""
        partners: dict[Place, dict[Place, None]] = defaultdict(dict)
        for test in (test for kind, tests in self.rounds if kind == Kind.PORT_RETRY for test in tests):
            for place in (test.one, test.other):
                if test.gbps is not None and place not in self.cleared and test.partner_of(place) in self.cleared:
                    partners[place][test.partner_of(place)] = None
        return {place: list(others) for place, others in partners.items()}

    @cached_property
    def broken(self) -> dict[Place, list[PairTest]]:
        """No stream breaks on a healthy fabric. Each that did counts against the likelier end, or else against both."""
        failed = [test for each in self.rounds for test in each.tests if test.gbps is None]
        counts = Counter(place for test in failed for place in (test.one, test.other))

        def suspicion(place: Place) -> tuple[bool, bool, int, bool]:
            return place not in self.gbps, place in self.ended, counts[place], self.tests[place][-1].gbps is None

        blamed: dict[Place, list[PairTest]] = defaultdict(list)
        for test in failed:
            for place in (test.one, test.other):
                if suspicion(place) >= suspicion(test.partner_of(place)):
                    blamed[place].append(test)
        return dict(blamed)

    @cached_property
    def uplinks(self) -> dict[str, Uplinks]:
        return self._best_uplinks(Kind.CROSS, Kind.LEAF_RETRY)

    @cached_property
    def usual_uplinks(self) -> Uplinks | None:
        """While all leaves stream."""
        loaded = self._best_uplinks(Kind.CROSS).values()
        if not loaded:
            return None
        per_port = statistics.median_high(each.gbps_per_port for each in loaded)
        return Uplinks(per_port, statistics.median_high(each.ports for each in loaded))

    @cached_property
    def suspect_leaves(self) -> list[str]:
        """A leaf with more hosts than the others shares its uplinks among more, so its total must be low too."""
        usual = self.usual_uplinks
        if usual is None or len(self.uplinks) < FEWEST_TO_COMPARE:
            return []
        return [
            leaf
            for leaf, own in self.uplinks.items()
            if own.gbps_per_port < SLOW_BELOW * usual.gbps_per_port and own.total < SLOW_BELOW * usual.total
        ]

    @cached_property
    def slow_leaves(self) -> list[str]:
        """Those that stayed slow with partners on other leaves, while the rest of the fabric was quiet."""
        retried = self._best_uplinks(Kind.LEAF_RETRY)
        return [leaf for leaf in self.suspect_leaves if leaf in retried]

    def _best_uplinks(self, *kinds: Kind) -> dict[str, Uplinks]:
        sizes = Counter(self.leaf_of[place] for place in self.cleared)
        best: dict[str, Uplinks] = {}
        for kind, tests in self.rounds:
            for leaf, speeds in self._speeds_by_leaf(tests).items() if kind in kinds else ():
                # A few of its ports do not load a leaf's uplinks, as when they are only the partners of a suspect.
                if len(speeds) > _ENOUGH_PORTS * sizes[leaf]:
                    now = Uplinks(statistics.fmean(speeds), len(speeds))
                    best[leaf] = max(best.get(leaf, now), now)
        return best

    def _speeds_by_leaf(self, tests: Iterable[PairTest]) -> dict[str, list[float]]:
        speeds = defaultdict(list)
        for test in tests:
            one, other = self.leaf_of[test.one], self.leaf_of[test.other]
            if one and other and one != other and test.gbps is not None and {test.one, test.other} <= self.cleared:
                speeds[one].append(test.gbps)
                speeds[other].append(test.gbps)
        return speeds


def _known(values: Iterable[float | None]) -> list[float]:
    return [value for value in values if value is not None]
