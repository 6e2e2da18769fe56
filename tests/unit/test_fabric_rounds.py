"""The fabric test's rounds, on simulated fat trees."""

import pytest

from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.throughput.model import Kind
from support.fat_tree import FatTree

FULL = [32] * 32
UNEVEN = [32] * 9 + [31, 17, 8, 3, 1]
SHAPES = {
    "non-blocking": (FULL, 32),
    "2:1": (FULL, 16),
    "4:1": (FULL, 8),
    "uneven": (UNEVEN, 16),
    "three": ([8] * 3, 8),
}
each_shape = pytest.mark.parametrize(("sizes", "uplinks"), SHAPES.values(), ids=SHAPES)


def slow_ports(tree, count):
    tree.ports = {place: tree.random.uniform(0.1, 0.7) for place in tree.random.sample(sorted(tree.leaf_of), count)}


def verdict(analysis):
    assert len(analysis.rounds) <= 12
    assert set(analysis.suspects) == set(analysis.slow_ports)
    return set(analysis.slow_ports), analysis.slow_leaves


@each_shape
@pytest.mark.parametrize("leaves_are_known", [True, False])
def test_up_to_five_slow_ports_are_named_exactly(sizes, uplinks, leaves_are_known):
    for seed in range(12):
        tree = FatTree(sizes, uplinks=uplinks, seed=seed)
        slow_ports(tree, seed % 6)
        assert verdict(tree.test(leaves_are_known=leaves_are_known)) == (set(tree.ports), []), seed


@each_shape
def test_a_slow_leaf_is_named_exactly_also_beside_slow_ports(sizes, uplinks):
    for seed in range(12):
        tree = FatTree(sizes, uplinks=uplinks, seed=seed)
        leaf = f"leaf{tree.random.randrange(sizes.count(sizes[0])):02}-0"
        tree.uplinks[leaf] = tree.random.uniform(0.1, 0.5)
        slow_ports(tree, seed % 3)
        assert verdict(tree.test()) == (set(tree.ports), [leaf]), seed


@pytest.mark.parametrize("leaves", [2, 8, 128])
def test_a_healthy_fabric_takes_four_rounds_whatever_its_size_and_the_first_three_cross_the_spines(leaves):
    tree = FatTree([32] * leaves, uplinks=16)
    rounds = tree.test().rounds
    assert [kind for kind, _ in rounds[:4]] == [Kind.CROSS] * 3 + [Kind.LOCAL]
    assert len(rounds) == 4
    for _, tests in rounds[:3]:
        assert 2 * sum(tree.leaf_of[test.one] != tree.leaf_of[test.other] for test in tests) == len(tree.leaf_of)


def test_a_slow_host_with_eight_rails_is_found_on_each():
    tree = FatTree([16] * 2, uplinks=16, rails=8)
    tree.ports = {place: 0.5 for place in tree.leaf_of if place.host == "node0007"}
    assert verdict(tree.test()) == (set(tree.ports), [])


@pytest.mark.parametrize(("sizes", "rails"), [([3], 1), ([2], 2), ([5], 1), ([1] * 4, 1), ([2, 2], 1)])
@pytest.mark.parametrize("leaves_are_known", [True, False])
def test_each_port_of_a_small_cluster_can_be_named(sizes, rails, leaves_are_known):
    for place in FatTree(sizes, rails=rails).leaf_of:
        tree = FatTree(sizes, rails=rails)
        tree.ports[place] = 0.3
        assert verdict(tree.test(leaves_are_known=leaves_are_known)) == ({place}, [])
