"""A fabric with an IP network gets its first tenant, under the real opensm. In order."""

import pytest

from lab.rack import CardSpec, HostSpec
from support.fresh_rack import codes_by_host
from support.subnets import addresses, keys_of

ADDRESSES = {"gpu1": "10.10.0.1/24", "gpu2": "10.10.0.2/24"}
PORTS = [
    {"name": "rails", "match": {"model": "ConnectX-7"}},
    {"name": "storage", "match": {"model": "ConnectX-6"}},
]
JOBS = {"name": "jobs", "pkey": "0x0010", "full": "gpu", "ports": "rails"}
FILES = {"name": "files", "pkey": "0x0020", "full": "gpu", "ports": "storage", "ipoib": True}


@pytest.fixture(scope="module")
def rack(make_shared_rack):
    gpus = [HostSpec(name, [CardSpec("ConnectX-7"), CardSpec("ConnectX-6")]) for name in ADDRESSES]
    rack = make_shared_rack([HostSpec("head"), *gpus])
    run = provision(rack, entry={"match": {"name": "storage"}})
    assert run.returncode == 0, run.stdout
    return rack


def provision(rack, *partitions, entry=None):
    tenants = {"rdma_default_partition": "limited", "rdma_partitions": partitions} if partitions else {}
    rack.write_inventory(
        {"rdma_report_json": str(rack.inventory.with_name("report.json")), **tenants},
        {name: {"rdma_ipoib": {"address": address, **entry}} for name, address in ADDRESSES.items() if entry},
        {"subnet_managers": ["head"], "gpu": {"hosts": list(ADDRESSES), "vars": {"rdma_ports": PORTS}}},
    )
    return rack.playbook("linkup.rdma.provision")


def state(rack):
    host = rack["gpu2"]
    return keys_of(host, 0), keys_of(host, 1), addresses(host)[ADDRESSES["gpu2"]]


def test_a_tenant_that_would_cut_the_network_changes_nothing(rack):
    run = provision(rack, JOBS, entry={"match": {"name": "storage"}})
    assert (run.returncode, state(rack)) == (2, ({0xFFFF}, {0xFFFF}, "ib1"))
    assert "ipoib-subnet-cut" in codes_by_host(rack)["head"]


def test_the_module_moves_no_working_address_to_a_key_that_the_port_lacks(rack):
    result = rack.module("gpu2", "ipoib", {"interfaces": [{"address": ADDRESSES["gpu2"], "pkey": "0x0020"}]})
    assert (result["findings"][0]["code"], result["changed"], state(rack)[2]) == ("ipoib-held", False, "ib1")


def test_one_run_moves_the_network_to_the_storage_ports_and_gives_the_rails_to_the_tenant(rack):
    run = provision(rack, JOBS, FILES, entry={"partition": "files"})
    assert run.returncode == 0, run.stdout
    assert state(rack) == ({0x7FFF, 0x8010}, {0x7FFF, 0x8020}, "ib1.8020")
    assert "all ports: full -> limited" in run.stdout


def test_lost_variables_remove_no_key_and_no_interface(rack):
    before = state(rack)
    assert (provision(rack).returncode, state(rack)) == (2, before)
    assert "partitions-would-open" in codes_by_host(rack)["head"]


def test_a_card_that_falls_off_the_bus_keeps_its_tenant_and_the_renumbered_one_its_address(rack):
    deployed = rack["head"].read("/etc/opensm/partitions.conf")
    rack.remove_card("gpu2")
    run = provision(rack, JOBS, FILES, entry={"partition": "files"})
    assert (run.returncode, rack["head"].read("/etc/opensm/partitions.conf")) == (2, deployed), run.stdout
    assert (keys_of(rack["gpu2"], 1), ADDRESSES["gpu2"] in addresses(rack["gpu2"])) == ({0x7FFF, 0x8020}, True)
    assert [codes_by_host(rack)[name] for name in ADDRESSES] == [[], ["port-not-found"]]
