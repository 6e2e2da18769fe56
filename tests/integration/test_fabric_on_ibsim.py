"""Faults on 256 simulated hosts with two rails, under the real opensm, as each of the real tools shows them."""

import pytest

from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.topology.document import as_json, read_baseline
from lab.large_fabric import LargeFabric
from support.fat_trees import fat_tree, findings_of, reviews_of

FORMS = ["ibnetdiscover", "ibnetdiscover -p", "iblinkinfo", "iblinkinfo -l"]
TREE = fat_tree(hosts=256, rails=2, per_leaf=16, spines=4)
RAILS = ("node100 mlx5_0", 1), ("node100 mlx5_1", 1)
UPLINKS = ("leaf3", 17), ("leaf20", 22)


@pytest.fixture(scope="module")
def fabric(tmp_path_factory):
    with LargeFabric(tmp_path_factory.mktemp("fabric"), TREE.dump(), TREE.devices["node001 mlx5_0"].id) as fabric:
        fabric.sweep("routing_engine ftree\n")
        yield fabric


@pytest.fixture(scope="module")
def ways(fabric):
    """With nothing to compare with, with a plan, and with a baseline."""
    baseline = read_baseline("old.json", as_json(reviews_of(fabric.run("ibnetdiscover"))))
    return [{}, {"plan": TREE.csv()}, {"baseline": baseline}]


def at(port):
    return f'"{TREE.devices[port[0]].id}"[{port[1]}]'


def ends(*ports):
    return [f"{name} port {number}" for port in ports for name, number in (port, TREE.peers[port])]


def check(fabric, ways, codes, words):
    """Each form of dump gives one finding, with the code for that way of comparing and with all the words."""
    for form in FORMS:
        dump = fabric.run(*form.split())
        for way, code in zip(ways, codes, strict=True):
            found = findings_of(dump, **way)
            assert [finding.code for finding in found] == [code], (form, list(way), found)
            assert [
                word for word in words if f"{word} " not in f"{found[0].seen} ".replace(",", " ").replace(";", " ")
            ] == []


def replug(fabric, cables):
    fabric.console(*(f"Unlink {at(a)}" for a, _ in cables), *(f"Link {at(a)} {at(b)}" for a, b in cables))
    fabric.sweep()


@pytest.mark.parametrize("form", [*FORMS, "ibnetdiscover -f -g -m", "iblinkinfo -l -p", "iblinkinfo --switches-only"])
def test_every_form_shows_the_same_healthy_fabric(fabric, ways, form):
    dump = fabric.run(*form.split())
    for way in ways:
        [review] = reviews_of(dump, fabric.run("ibqueryerrors"), fabric.log.read_text(), **way)
        assert review.problems == []
        assert review.summary == "36 switches on 2 levels, 512 adapters, 256 named hosts, 2 rails, 768 links"


def test_all_forms_together_are_one_fabric(fabric):
    dumps = [fabric.run(*form.split()) for form in (*FORMS, "ibnetdiscover -l", "iblinkinfo -d")]
    assert as_json(reviews_of(*dumps)) == as_json(reviews_of("".join(dumps))) == as_json(reviews_of(dumps[0]))


def test_a_pulled_uplink_and_the_fallback_that_it_causes(fabric, ways):
    port = UPLINKS[0]
    fabric.console(f"Unlink {at(port)}")
    fabric.sweep()
    check(fabric, ways, ["fabric-irregular", "cable-missing", "cable-missing"], ends(port))
    assert [each.code for each in findings_of(fabric.run("ibnetdiscover"), fabric.log.read_text())] == [
        "routing-fallback",
        "fabric-irregular",
    ]
    fabric.console(f"Link {at(port)} {at(TREE.peers[port])}")
    fabric.sweep()
    assert findings_of(fabric.run("ibnetdiscover"), fabric.log.read_text()) == []


@pytest.mark.parametrize(("pair", "code"), [(UPLINKS, "fabric-irregular"), (RAILS, "rail-crossed")])
def test_a_swapped_pair(fabric, ways, pair, code):
    one, other = pair
    replug(fabric, [(one, TREE.peers[other]), (other, TREE.peers[one])])
    check(fabric, ways, [code, "cable-miswired", "cable-miswired"], ends(*pair))
    replug(fabric, [(port, TREE.peers[port]) for port in pair])


def test_a_silent_switch(fabric, ways):
    fabric.console(f'Error "{TREE.devices["leaf8"].id}" 100')
    uplinks = [("leaf8", port) for port in range(17, 25)]
    # Only a plan or a baseline knows what is at the far end.
    check(fabric, ways[:1], ["switch-unreachable"], ends(*uplinks)[1::2])
    check(fabric, ways[1:], ["switch-unreachable"] * 2, ends(*uplinks))
    fabric.console(f'Error "{TREE.devices["leaf8"].id}" 0')


def test_a_growing_counter(fabric):
    port, old = ("leaf5", 18), ("node050 mlx5_1", 1)
    fabric.console(f"PerformanceSet {at(old)} PortCounters.SymbolErrorCounter=500")
    first = fabric.run("ibqueryerrors", "--skip-sl")
    fabric.console(f"PerformanceSet {at(port)} PortCounters.SymbolErrorCounter=7")
    second = fabric.run("ibqueryerrors", "--report-port", "--data")
    for form in FORMS:
        [finding] = findings_of(fabric.run(*form.split()), first, second)
        assert (finding.code, sorted(finding.subject.split(" <-> "))) == ("link-unstable", ends(port))


def test_a_narrow_link(fabric, ways):
    """This comes last, since ibsim cannot make the link wide again."""
    fabric.run("ibportstate", "-D", "0,1", "19", "width", "1")
    check(fabric, ways, ["link-degraded"] * 3, ends(("leaf1", 19)))
