"""Soft-RoCE with a second address, in a VRF."""

import json

import pytest

from support.probe import install_probe, run_probe

NETWORK = "192.0.2.0/24"


@pytest.fixture(scope="module")
def rack(soft_roce_rack):
    for number, guest in enumerate(soft_roce_rack.guests, 1):
        guest.run(
            "systemctl stop systemd-networkd.socket systemd-networkd && ip link add blue type vrf table 10 && "
            f"ip link set blue up && ip link set eth1 master blue && ip address add 192.0.2.{number}/24 dev eth1 && "
            "sysctl net.ipv4.udp_l3mdev_accept=1"
        )
    return soft_roce_rack


def test_loopback_asks_for_a_peer_and_does_not_blame_the_card(rack):
    install_probe(rack.node01)
    probed = run_probe(rack.node01)
    assert (probed.status, probed.codes, probed.port["proven"]) == (0, ["probe-needs-peer"], False)


def test_validate_proves_it_across_the_fabric_on_the_named_network(rack):
    report = rack.folder / "report.json"
    rack.write_inventory({"rdma_ports": [{"network": NETWORK}], "rdma_report_json": str(report)})
    run = rack.playbook("linkup.rdma.validate")
    ports = [host["ports"][0] for host in json.loads(report.read_text())["hosts"].values()]
    assert [(port["proof"], port["probe"]["network"]) for port in ports] == [("fabric", NETWORK)] * 2, run.stdout
