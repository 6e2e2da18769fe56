import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.base.finding import InvalidValue
from ansible_collections.linkup.rdma.plugins.module_utils.devices.port_options import parse_requests
from ansible_collections.linkup.rdma.plugins.module_utils.devices.selection import (
    ports_with_modes,
    shortfalls,
    wanted_ports,
)
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.inventory import InventoryError
from support.hosts import HostBuilder
from support.racks import make_inventory

PORTS = (
    HostBuilder()
    .card("0000:41:00.0")
    .port("mlx5_0", guid=0x0002C90300000011)
    .card("0000:41:00.1")
    .port("mlx5_1", guid=0x0002C90300000012, state="DOWN")
    .card("0000:81:00.0", "15b3:1003")
    .port("mlx4_0", 1, guid=0x0002C90300000021, psid="MT_1090120019")
    .port("mlx4_0", 2, guid=0x0002C90300000022, psid="MT_1090120019", state="INIT")
    .survey()
    .ports
)


def names(*entries, ports=PORTS):
    return [wanted.port.name for wanted in wanted_ports(ports, parse_requests(entries))]


@pytest.mark.parametrize(
    ("match", "expected"),
    [
        ({"model": "ConnectX-6"}, ["mlx5_0/1", "mlx5_1/1"]),
        ({"model": "ConnectX-6", "port": 1}, ["mlx5_0/1"]),
        ({"port": 2}, ["mlx5_1/1", "mlx4_0/2"]),
        ({"pci": "41:00.0"}, ["mlx5_0/1"]),
        ({"pci": "41:00.0", "port": 1}, ["mlx5_0/1"]),
        ({"pci": "41:00.0", "port": 2}, ["mlx5_1/1"]),
        ({"pci": "41:00.1", "port": 1}, ["mlx5_1/1"]),
        ({"device": "mlx5_1", "port": 1}, ["mlx5_1/1"]),
        ({"guid": "0002:c903:0000:0022"}, ["mlx4_0/2"]),
        ({"psid": "mt_1090120019", "port": "1"}, ["mlx4_0/1"]),
        ({"model": "ConnectX-7"}, []),
    ],
)
def test_matching(match, expected):
    assert names({"match": match}) == expected


def test_with_no_request_an_uncabled_port_is_a_spare():
    assert names() == ["mlx5_0/1", "mlx4_0/1", "mlx4_0/2"]


def test_with_no_request_and_no_link_every_port_is_judged():
    assert names(ports=[PORTS[1]]) == ["mlx5_1/1"]


def test_a_later_entry_refines_an_earlier_one():
    requests = parse_requests([{"mode": "ib", "min_rate": "100G"}, {"match": {"port": 2}, "mode": "eth"}])
    assert [wanted[1:] for wanted in wanted_ports(PORTS[:2], requests)] == [("ib", 100), ("eth", 100)]


def test_a_mistake_names_its_entry_and_suggests_the_key():
    with pytest.raises(InvalidValue, match=r"ports\[1\]: modle is not a key; did you mean model\?"):
        parse_requests([{}, {"match": {"modle": "cx6"}}])


def test_a_module_takes_the_keys_that_the_inventory_takes():
    assert parse_requests([{"Min-Rate": 100, "mode": None}]) == parse_requests([{"min_rate": 100}])
    with pytest.raises(InvalidValue, match="mode is given twice"):
        parse_requests([{"mode": "ib", "MODE": "eth"}])


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ([{"match": {"pci": ["41:00.1", "81:00.0"]}}], ["mlx5_1/1", "mlx4_0/1", "mlx4_0/2"]),
        ([{"match": {"model": ["cx3", "cx7"], "port": [2, 3]}}], ["mlx4_0/2"]),
        ([{}, {"match": {"model": "cx3"}, "state": "Unused"}], ["mlx5_0/1", "mlx5_1/1"]),
        ([{"match": {"model": "cx3"}, "rdma": "no"}], ["mlx5_0/1"]),
        ([{"state": "unused"}, {"match": {"device": "mlx5_1"}}], ["mlx5_1/1"]),
        (
            [{"name": "Old", "match": {"model": "cx3"}}, {"match": {"name": "old", "port": 2}, "state": "unused"}],
            ["mlx4_0/1"],
        ),
    ],
)
def test_lists_names_and_exclusions(entries, expected):
    assert names(*entries) == expected


@pytest.mark.parametrize(
    ("entry", "unmet"),
    [
        ({"match": {"model": "cx6"}, "count": 2}, []),
        ({"match": {"model": "cx6"}, "count": 1}, ["1 port with model ConnectX-6"]),
        ({"match": {"model": ["cx6", "cx7"]}}, []),
        ({"match": {"pci": ["41:00.0", "42:00.0"]}}, ["a port with pci 0000:42:00.0"]),
        ({"match": {"pci": ["41:00.0", "42:00.0"]}, "count": 1}, []),
        ({"match": {"pci": "42:00.0"}, "state": "unused"}, []),
    ],
)
def test_what_must_be_there(entry, unmet):
    assert list(map(str, shortfalls(PORTS, parse_requests([entry])))) == unmet


def test_a_plain_ethernet_port_gets_its_mode_and_an_unused_one_does_not():
    entries = [{"mode": "ib"}, {"match": {"port": 2}, "mode": "eth", "rdma": False}]
    requests = parse_requests([*entries, {"match": {"model": "cx3"}, "state": "unused"}])
    assert [(port.name, mode) for port, mode, _ in ports_with_modes(PORTS, requests)] == [
        ("mlx5_0/1", "ib"),
        ("mlx5_1/1", "eth"),
    ]


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"match": {"pci": []}}, "an empty list matches no port"),
        ({"match": {"name": "rails"}}, "no earlier entry has the name rails"),
        ({"network": "10.1.0.5"}, "with its prefix length"),
        ({"network": "10.1.0.0/16", "mode": "ib"}, "where to prove a RoCE port"),
        ({"count": 0}, "is not a number of ports"),
        ({"count": True}, "is not a number of ports"),
        ({"name": "two words"}, "is not a name for ports"),
        ({"state": "absent"}, "write unused"),
        ({"state": "unused", "mode": "ib"}, "give only match"),
        ({"rdma": False, "min_rate": 100}, "min_rate would do nothing"),
    ],
)
def test_the_inventory_and_a_module_refuse_the_same_entries(entry, words):
    with pytest.raises(InvalidValue, match=words):
        parse_requests([entry])
    with pytest.raises(InventoryError, match=words):
        make_inventory(["node01"], {"rdma_ports": [entry]})
