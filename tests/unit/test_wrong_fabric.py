"""Cables that lead to another fabric than they should."""

import pytest

from support.ipoib import add_link
from support.racks import rack_findings
from support.recorded import COMPUTE, STORAGE, doctors_report, host_with, probes_faults, since

STRAIGHT = ({"slot": 1, "master": COMPUTE}, {"slot": 2, "master": STORAGE})
CROSSED = ({"slot": 1, "master": STORAGE}, {"slot": 2, "master": COMPUTE})
NAMED = [{"name": "rails", "match": {"pci": "41:00.0"}}, {"name": "storage", "match": {"pci": "42:00.0"}}]


def miswired(hosts, **variables):
    found = rack_findings({f"node{number}": host for number, host in enumerate(hosts)}, variables)
    return {(name, each.subject) for name in found for each in found[name] if each.code == "wrong-fabric"}


def rack(*layouts):
    return [host_with(*cards, number=number) for number, cards in enumerate(layouts)]


def both_ports(*numbers):
    return {(f"node{number}", port) for number in numbers for port in ("mlx5_0/1", "mlx5_1/1")}


def under_m_key(cards):
    return [card | {"master": None, "prefix": "fec0" if card["master"] == STORAGE else None} for card in cards]


def test_a_name_on_two_fabrics_fails_the_host_that_differs():
    assert miswired(rack(STRAIGHT, CROSSED, STRAIGHT), rdma_ports=NAMED) == both_ports(1)
    assert miswired(rack(STRAIGHT, STRAIGHT, STRAIGHT), rdma_ports=NAMED) == set()


def test_of_two_hosts_either_may_be_crossed():
    assert miswired(rack(STRAIGHT, CROSSED), rdma_ports=NAMED) == both_ports(0, 1)


def test_subnet_prefixes_tell_where_no_master_answers():
    assert miswired(rack(*map(under_m_key, (STRAIGHT, CROSSED, STRAIGHT))), rdma_ports=NAMED) == both_ports(1)


def test_without_names_the_record_tells():
    now = rack(STRAIGHT, STRAIGHT, CROSSED)
    assert miswired(now) == set()
    assert miswired(list(map(since, rack(STRAIGHT, STRAIGHT, STRAIGHT), now))) == both_ports(2)


def test_a_host_on_its_own_sees_its_swapped_cables_and_provision_does_not_accept_them():
    host = since(since(host_with(*STRAIGHT), host_with(*CROSSED)), host_with(*CROSSED))
    assert [each.code for each in doctors_report(host).findings] == ["wrong-fabric"] * 2
    host = since(host_with(*under_m_key(STRAIGHT)), host_with(*under_m_key(CROSSED)))
    assert [each.code for each in probes_faults(host)] == ["wrong-fabric"] * 2


@pytest.mark.parametrize("ports", [[], NAMED])
def test_a_takeover_is_no_fault_even_half_way(ports):
    standby = host_with(*STRAIGHT).survey().ports[0].guid
    taken_over = (STRAIGHT[0] | {"master": int(standby, 16)}, STRAIGHT[1])
    for now in (rack(STRAIGHT, taken_over, STRAIGHT), rack(taken_over, taken_over, taken_over)):
        assert miswired(list(map(since, rack(*[STRAIGHT] * 3), now)), rdma_ports=ports) == set()


def test_an_ip_subnet_on_two_fabrics_fails_the_port_that_differs():
    hosts = rack(STRAIGHT, CROSSED, STRAIGHT)
    for number, host in enumerate(hosts):
        add_link(host, guid=int(host.survey().ports[0].guid, 16), addresses=[f"10.10.0.{number + 1}/24"])
    assert miswired(hosts) == {("node1", "mlx5_0/1")}


def provisioned_straight(*layouts, ports):
    before = rack(*[STRAIGHT] * len(layouts))
    return [since(then, now, rdma_ports=ports) for then, now in zip(before, rack(*layouts), strict=True)]


@pytest.mark.parametrize("ports", [[], NAMED])
@pytest.mark.parametrize(
    ("layouts", "wrong"),
    [((CROSSED, CROSSED), (0, 1)), ((STRAIGHT, CROSSED), (1,)), ((CROSSED, STRAIGHT, CROSSED), (0, 2))],
)
def test_the_records_tell_which_hosts_are_crossed_even_if_most_or_all_in_the_run_are(layouts, wrong, ports):
    assert miswired(provisioned_straight(*layouts, ports=ports), rdma_ports=ports) == both_ports(*wrong)


def served_by_node0(crossed=False):
    guids = [int(port.guid, 16) for port in host_with(*STRAIGHT).survey().ports]
    return [card | {"master": guid} for card, guid in zip(STRAIGHT, guids[:: -1 if crossed else 1], strict=True)]


@pytest.mark.parametrize("ports", [[], NAMED])
def test_a_crossed_manager_fails_alone_though_every_host_sees_its_masters_swapped(ports):
    straight, swapped = served_by_node0(), served_by_node0(crossed=True)
    before, now = rack(*[straight] * 3), rack(straight, swapped, swapped)
    hosts = [since(*pair, rdma_ports=ports) for pair in zip(before, now, strict=True)]
    assert miswired(hosts, rdma_ports=ports) == both_ports(0)


def test_a_crossed_host_is_seen_beside_a_manager_whose_ports_have_no_names():
    straight = served_by_node0()
    manager = since(host_with(*straight), host_with(*straight))
    before, now = host_with(*straight, number=1), host_with(*served_by_node0(crossed=True), number=1)
    hosts = {"node0": manager, "node1": since(before, now, rdma_ports=NAMED)}
    found = rack_findings(hosts, host_variables={"node1": {"rdma_ports": NAMED}})
    assert [each.code for each in found["node1"]] == ["wrong-fabric"] * 2
