import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.finding import InvalidValue
from ansible_collections.linkup.rdma.plugins.module_utils.port_options import parse_requests
from ansible_collections.linkup.rdma.plugins.module_utils.selection import wanted_ports
from support.hosts import HostBuilder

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
