"""A card that is delivered in InfiniBand mode becomes a proven RoCE rail."""

import pytest

from lab.rack import CardSpec, HostSpec
from support.subnets import addresses


@pytest.mark.slow
def test_one_run_sets_the_mode_and_the_address_and_retire_removes_it(make_rack):
    rack = make_rack([HostSpec("node01", [CardSpec(mode="ib")])])
    variables = {"rdma_ports": {"mode": "eth"}, "rdma_activation": "reset"}
    rack.write_inventory({**variables, "rdma_roce": {"address": "10.1.0.5/24", "mtu": 9000}})
    run = rack.playbook("linkup.rdma.provision")
    assert run.returncode == 0, run.stdout
    assert list(addresses(rack["node01"])) == ["10.1.0.5/24"]

    assert rack.module("node01", "retire", {})["findings"] == []
    assert (addresses(rack["node01"]), rack["node01"].run("ls /etc/systemd/network").stdout) == ({}, "")
