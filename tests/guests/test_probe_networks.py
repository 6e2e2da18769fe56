"""Soft-RoCE with a second address, and then in a VRF. The tests share one rack and run in order."""

import json

import pytest

from support.probe import install_probe, run_probe

NETWORK = "192.0.2.0/24"


@pytest.fixture(scope="module")
def rack(soft_roce_rack):
    for number, guest in enumerate(soft_roce_rack.guests, 1):
        guest.run("systemctl stop systemd-networkd.socket systemd-networkd")
        guest.run(f"ip address add 192.0.2.{number}/24 dev eth1")
    return soft_roce_rack


@pytest.fixture(scope="module")
def vrf(rack):
    for guest in rack.guests:
        guest.run("ip link add blue up type vrf table 10 && ip link set eth1 master blue")
        guest.run("sysctl net.ipv4.udp_l3mdev_accept=1")


def validate(rack):
    """The exit status, and each host's proof, network and errors."""
    report = rack.folder / "report.json"
    rack.write_inventory({"rdma_ports": [{"network": NETWORK}], "rdma_report_json": str(report)})
    run = rack.playbook("linkup.rdma.validate")
    print(run.stdout)
    return run.returncode, [
        (
            host["ports"][0]["proof"],
            host["ports"][0]["probe"]["network"],
            [finding["code"] for finding in host["findings"] if finding["severity"] == "error"],
        )
        for host in json.loads(report.read_text())["hosts"].values()
    ]


def test_validate_proves_it_across_the_fabric_on_the_named_network(rack):
    assert validate(rack) == (0, [("fabric", NETWORK, [])] * 2)


def test_in_a_vrf_loopback_asks_for_a_peer_and_does_not_blame_the_card(rack, vrf):
    install_probe(rack.node01)
    probed = run_probe(rack.node01)
    assert (probed.status, probed.codes, probed.port["proven"]) == (0, ["probe-needs-peer"], False)


def test_a_vrf_does_not_excuse_a_port_that_carries_ip_but_no_rdma(rack, vrf):
    """Soft-RoCE drops what arrives in a VRF: the kernel hands it the VRF's device, which has no RDMA device."""
    rack.node01.run("ping -c 1 -W 20 -I blue 192.0.2.2")
    assert validate(rack) == (2, [(None, NETWORK, ["peer-unreachable"])] * 2)
