"""What linkup fabric finds with no plan, and what it must leave alone."""

import json

import pytest

from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.topology.document import as_json, read_baseline
from support.fat_trees import Tree, codes_of, fat_tree, findings_of, reviews_of

ERROR, WARNING, INFO = "error", "warning", "info"


def three_levels():
    tree = Tree()
    for core in range(4):
        tree.switch(f"core{core}")
    for pod in range(3):
        for spine in range(2):
            name = tree.switch(f"spine{pod}{spine}")
            for at in range(2):
                tree.connect((name, 9 + at), (f"core{2 * spine + at}", pod + 1))
        for leaf in range(3):
            name = tree.switch(f"leaf{pod}{leaf}")
            for at in range(2):
                tree.connect((name, 9 + at), (f"spine{pod}{at}", leaf + 1))
                tree.connect((tree.adapter(f"node{pod}{leaf}{at} mlx5_0"), 1), (name, at + 1))
    return tree


def levels(tree):
    [review] = reviews_of(tree.dump())
    return {(node.name.rstrip("0123456789"), node.level) for node in review.fabric.of_kind("switch")}


def test_levels_survive_an_empty_leaf_and_a_host_on_a_spine():
    tree = three_levels()
    tree.pull(("leaf00", 1)), tree.pull(("leaf00", 2))
    tree.connect((tree.adapter("ufm mlx5_0"), 1), ("spine11", 20))
    assert (levels(tree), findings_of(tree.dump())) == ({("leaf", 0), ("spine", 1), ("core", 2)}, [])


@pytest.mark.parametrize("spines", [2, 4])
def test_a_pulled_uplink_is_named_with_both_ends(spines):
    tree = fat_tree(spines=spines)
    tree.pull(("leaf3", 8))
    [finding] = findings_of(tree.dump())
    assert (finding.code, finding.severity) == ("fabric-irregular", WARNING)
    assert finding.seen.endswith("no link on leaf3 port 8 <-> spine2 port 6")


def test_a_pulled_uplink_above_the_spines_is_found():
    tree = three_levels()
    tree.pull(("spine10", 9))
    [finding] = findings_of(tree.dump())
    assert "spine10 port 9 <-> core0 port 2" in finding.seen


@pytest.mark.parametrize(
    ("one", "other"), [(("leaf1", 5), ("leaf4", 9)), (("leaf2", 5), ("leaf2", 11)), (("spine1", 1), ("spine1", 8))]
)
def test_swapped_uplinks_are_one_item_with_all_four_ports(one, other):
    tree = fat_tree()
    tree.swap(one, other)
    [review] = reviews_of(tree.dump())
    [problem] = review.problems
    assert (problem.finding.code, problem.finding.severity, len(problem.items)) == ("fabric-irregular", WARNING, 1)
    assert {(end.node.name, end.port) for end in problem.ends} == {one, other, tree.peers[one], tree.peers[other]}


def test_designs_that_are_irregular_on_purpose_give_no_finding():
    tree = fat_tree()
    for spine in range(4):
        tree.pull(("leaf8", 5 + 2 * spine))
    tree.connect(("leaf1", 20), ("leaf2", 20))
    tree.connect((tree.adapter("store mlx5_0"), 1), ("leaf4", 21))
    tree.connect(tree.pull(("leaf5", 6)), ("leaf5", 22))
    assert findings_of(tree.dump()) == []


def test_two_cables_on_each_others_rail_are_one_work_order():
    tree = fat_tree(rails=4)
    tree.swap(("node006 mlx5_1", 1), ("node006 mlx5_3", 1))
    [finding] = findings_of(tree.dump())
    assert (finding.code, finding.subject, finding.severity) == ("rail-crossed", "node006", ERROR)
    assert "node006 mlx5_1 port 1 is cabled to leaf8 port 2" in finding.seen
    assert finding.fix == "swap the cables of node006 mlx5_1 port 1 and node006 mlx5_3 port 1"


def test_three_cables_in_a_ring_are_crossed_too():
    tree = fat_tree(rails=4)
    tree.swap(("node006 mlx5_0", 1), ("node006 mlx5_1", 1))
    tree.swap(("node006 mlx5_1", 1), ("node006 mlx5_2", 1))
    [finding] = findings_of(tree.dump())
    assert "move the cable of leaf6 port 2 from node006 mlx5_0 port 1 to node006 mlx5_1 port 1" in finding.fix


def test_hosts_on_two_switches_in_any_order_have_no_rails():
    tree = fat_tree(hosts=10, per_leaf=10)
    for host in range(1, 5):
        tree.swap((f"node00{host} mlx5_0", 1), (f"node00{host} mlx5_1", 1))
    assert findings_of(tree.dump()) == []


def test_a_storage_host_may_use_any_two_rails():
    tree = fat_tree(rails=4)
    for card, leaf in enumerate(("leaf2", "leaf1")):
        tree.connect((tree.adapter(f"store mlx5_{card}"), 1), (leaf, 20))
    assert findings_of(tree.dump()) == []


@pytest.mark.parametrize(
    ("change", "severity", "words"),
    [
        (
            lambda tree: tree.pull(("node002 mlx5_1", 1)),
            WARNING,
            "node002 has no link on mlx5_1, probably to leaf2 port 2",
        ),
        (
            lambda tree: tree.swap(("leaf1", 1), ("leaf5", 1)),
            WARNING,
            "node001 mlx5_0 port 1 <-> leaf5 port 1 is on another",
        ),
        (lambda tree: tree.swap(("leaf1", 1), ("leaf2", 2)), WARNING, "is on the rail of mlx5_1"),
        (lambda tree: tree.swap(("leaf1", 1), ("leaf1", 2)), INFO, "other rails use port 1"),
    ],
)
def test_other_breaks_of_the_rails_are_never_errors(change, severity, words):
    tree = fat_tree(rails=4)
    change(tree)
    [finding] = findings_of(tree.dump())
    assert (finding.code, finding.severity, words in finding.seen) == ("fabric-irregular", severity, True), finding


@pytest.mark.parametrize("rate", ["1xHDR", "2xHDR", "4xEDR", "4xSDR"])
@pytest.mark.parametrize("port", [("leaf2", 3), ("leaf2", 7)], ids=["host", "uplink"])
def test_a_link_below_what_both_ends_do_is_an_error(port, rate):
    tree = fat_tree()
    tree.set_rate(port, rate)
    [finding] = findings_of(tree.dump())
    assert (finding.code, finding.severity) == ("link-degraded", ERROR)
    assert all(f"{name} port {number}" in finding.seen for name, number in (port, tree.peers[port]))


def test_slow_peers_and_split_ports_are_no_fault():
    tree = fat_tree()
    tree.connect((tree.adapter("old mlx5_0", 0x1017), 1), ("leaf1", 20), "4xEDR")
    tree.connect((tree.adapter("older mlx4_0", 0x673C), 1), ("leaf1", 25), "4xSDR")
    for port in (31, 32, 33):
        tree.connect((tree.adapter(f"half{port} mlx5_0"), 1), ("leaf2", port), "2xHDR")
    assert findings_of(tree.dump()) == []


@pytest.mark.parametrize("device_id", [0x101B, 0])
def test_a_lone_slower_card_is_only_suspect(device_id):
    tree = fat_tree(hosts=4, rails=1)
    tree.set_rate(("leaf1", 1), "2xHDR")
    for number in range(1, 5):
        tree.devices[f"node00{number} mlx5_0"].device_id = device_id
    assert codes_of(tree.dump()) == [("link-degraded", WARNING)]


def test_a_tool_that_shows_every_link_as_sdr_gives_no_error_and_one_finding():
    assert codes_of(fat_tree().dump().replace("4xHDR", "4xSDR")) == [("link-degraded", WARNING)]


def errors(tree, name, port, counters, nodes=52, totals=None):
    device, listed = tree.devices[name], " ".join(f"[{key} == {value}]" for key, value in counters.items())
    summary = f"\n## Summary: {nodes} nodes checked, 1 bad nodes found\n## Thresholds:\n"
    if not counters:
        return summary
    if not device.is_switch:
        return f'Errors for "{name}"\n   GUID {device.guid + port:#x} port {port}: {listed}\n{summary}'
    lines = (f"   GUID {device.guid:#x} port {each}\n" for each in (f"ALL: {totals or listed}", f"{port}: {listed}"))
    return f'Errors for {device.guid:#x} "{name}"\n{"".join(lines)}{summary}'


@pytest.mark.parametrize(
    ("before", "after", "severity"),
    [
        ({"SymbolErrorCounter": 5}, {"SymbolErrorCounter": 9}, WARNING),
        ({}, {"PortRcvErrors": 1}, WARNING),
        ({"PortXmitWait": 1}, {"LocalLinkIntegrityErrors": 2}, ERROR),
        ({}, {"LinkDownedCounter": 1}, INFO),
        ({"SymbolErrorCounter": 65535}, {"SymbolErrorCounter": 65535}, WARNING),
        ({"SymbolErrorCounter": 5000}, {"SymbolErrorCounter": 5000}, None),
        ({"SymbolErrorCounter": 900}, {"SymbolErrorCounter": 3}, None),
        ({"PortXmitWait": 1}, {"PortXmitWait": 4294967295, "PortXmitDiscards": 70}, None),
    ],
)
@pytest.mark.parametrize("port", [("leaf1", 2), ("node002 mlx5_0", 1)])
def test_only_growing_or_full_error_counters_are_reported(port, before, after, severity):
    tree = fat_tree()
    first, second = errors(tree, *port, before), errors(tree, *port, after)
    found = findings_of(tree.dump(), first, second)
    subject = "leaf1 port 2 <-> node002 mlx5_0 port 1"
    assert [(each.code, each.subject, each.severity) for each in found] == [
        ("link-unstable", subject, severity)
    ] * bool(severity)
    assert findings_of(tree.dump() + first + second) == found
    baseline = read_baseline("old", as_json(reviews_of(tree.dump(), first)))
    assert findings_of(tree.dump(), second, baseline=baseline) == found


def test_a_port_that_the_first_sample_did_not_read_has_not_grown():
    tree, old = fat_tree(), {"SymbolErrorCounter": 50}
    host, switch = ("node002 mlx5_0", 1), ("leaf1", 2)
    assert findings_of(tree.dump(), errors(tree, *host, {}, nodes=51), errors(tree, *host, old)) == []
    # ibqueryerrors skipped this switch, whose totals lack the counter, until it had another error.
    assert (
        findings_of(tree.dump(), errors(tree, *switch, {}), errors(tree, *switch, old, totals="[VL15Dropped == 1]"))
        == []
    )


def test_perfquery_is_placed_by_its_lid():
    dump = fat_tree().dump().replace('leaf1:MQM8700/U1" lid 0', 'leaf1:MQM8700/U1" lid 7')
    samples = (f"# Port counters: Lid 7 port 5 (CapMask: 0x1200)\nSymbolErrorCounter:....{n}\n" for n in (0, 4))
    assert [each.subject for each in findings_of(dump, *samples)] == ["spine1 port 1 <-> leaf1 port 5"]


LOG = "Jan 01 00:00:00 1 [A] 0x01 -> osm_ucast_mgr_process: {}\n"
FAILED, ROUTED = LOG.format("ftree: cannot build lid matrices"), LOG.format("{} tables configured on all switches")


@pytest.mark.parametrize(
    ("log", "severities"),
    [
        (FAILED + ROUTED.format("minhop"), [ERROR]),
        (FAILED + ROUTED.format("updn"), [WARNING]),
        (FAILED + ROUTED.format("minhop") + ROUTED.format("ftree"), []),
        (ROUTED.format("minhop"), []),
    ],
)
def test_only_the_last_routing_in_the_log_counts(log, severities):
    assert codes_of(fat_tree().dump(), log) == [("routing-fallback", severity) for severity in severities]


def test_a_directors_inner_links_are_no_cables():
    tree = fat_tree(rails=1)
    for at, device in enumerate(each for each in tree.devices.values() if each.is_switch):
        device.description = f"MF0;big:CS7500/{'S' if 'spine' in device.description else 'L'}{at:02}/U1"
    tree.pull(("leaf1", 5))
    [fabric] = json.loads(as_json(reviews_of(tree.dump(), plan="big,L04/U1/P1,node001,1\n")))["fabrics"]
    assert (sum(link["internal"] for link in fabric["links"]), [each["code"] for each in fabric["findings"]]) == (
        31,
        ["cable-unexpected"],
    )
