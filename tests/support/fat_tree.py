"""A simulated two-level fat tree, on which the fabric test's rounds are played."""

import random
from collections import Counter

from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.probe.api import Place
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.throughput.analysis import Analysis
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.throughput.model import (
    Group,
    Member,
    PairTest,
    Round,
)
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.throughput.rounds import next_round

GBPS = 190


class FatTree:
    """Routes are static, by destination, so streams collide on uplinks even if there are as many uplinks as ports.

    `ports` and `uplinks` hold the share of its speed that a slow port, or each uplink of a slow leaf, has left.
    """

    def __init__(self, leaf_sizes, *, uplinks=32, rails=1, seed=0):
        self.random, self.uplink_count = random.Random(seed), uplinks
        self.leaf_of, self.route_to, self.ports, self.uplinks = {}, {}, {}, {}
        hosts = [(leaf, slot) for leaf, size in enumerate(leaf_sizes) for slot in range(size)]
        for rail in range(rails):
            for number, (leaf, slot) in enumerate(hosts):
                place = Place(f"node{number:04}", f"mlx5_{rail}", 1)
                self.leaf_of[place], self.route_to[place] = f"leaf{leaf:02}-{rail}", slot % uplinks

    def speeds(self, pairs):
        """By sender."""
        flows = [flow for pair in pairs for flow in (pair, pair[::-1])]
        load = Counter(link for flow in flows for link in self._links(*flow))
        return {
            source: GBPS
            * self.random.uniform(0.96, 1)
            * min(
                self.ports.get(source, 1),
                self.ports.get(sink, 1),
                *(self.uplinks.get(link[0], 1) / load[link] for link in self._links(source, sink)),
            )
            for source, sink in flows
        }

    def test(self, *, leaves_are_known=True):
        group = Group([Member(place, leaf if leaves_are_known else None) for place, leaf in self.leaf_of.items()])
        rounds = []
        while upcoming := next_round([Analysis(group, rounds)]):
            kind, pairs = upcoming
            streaming = [place for pair in pairs for place in pair]
            assert len(streaming) == len(set(streaming))
            assert all(one.host != other.host for one, other in pairs)
            sent = self.speeds(pairs)
            rounds.append(Round(kind, [PairTest(one, other, min(sent[one], sent[other])) for one, other in pairs]))
        return Analysis(group, rounds)

    def _links(self, source, sink):
        up, down, spine = self.leaf_of[source], self.leaf_of[sink], self.route_to[sink]
        return [] if up == down else [(up, spine, "up"), (down, spine, "down")]
