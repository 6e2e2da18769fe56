"""Virtual functions on the emulated card, with the real firmware tools."""

import re

import pytest

from lab.rack import CardSpec, HostSpec
from support.firmware import CX6, codes, new_images

SRIOV = {"SRIOV_EN": 1, "NUM_OF_VFS": 8}


def macs(host):
    return re.findall(r"vf [0-9]+ +link/ether (\S+),", host.run("ip -o link show").stdout)


@pytest.mark.quick
def test_the_module_makes_changes_and_removes_vfs(make_rack):
    rack = make_rack([HostSpec("node01", [CardSpec("ConnectX-6", mode="eth")])])
    host = rack["node01"]

    def set_vfs(vfs, **options):
        return rack.module(host, "sriov", {"host_name": "node01", "ports": [{"vfs": vfs}]}, **options)

    assert codes(set_vfs(2)) == ["sriov-unavailable"]
    host.cards[0].set(settings=SRIOV, next_settings=SRIOV)
    checked = set_vfs(2, check=True, diff=True)
    assert macs(host) == []
    made = set_vfs(2)
    assert (made["changes"], macs(host)) == (checked["changes"], re.findall(r": (\S+),", checked["diff"][0]["after"]))
    assert [(vf["identity"], vf["driver"]) for vf in made["vfs"]] == [(mac, "mlx5_core") for mac in macs(host)]
    assert not set_vfs(2)["changed"]
    more = set_vfs({"count": 3, "bind": False, "link": "down"})
    assert ([vf["driver"] for vf in more["vfs"]], more["vfs"][0]["identity"]) == (
        [None] * 3,
        made["vfs"][0]["identity"],
    )
    assert (set_vfs(0)["changed"], macs(host)) == (True, [])


def test_firmware_a_mode_three_settings_and_eight_vfs_cost_one_reset_and_the_vfs_outlast_the_next(make_rack, tmp_path):
    rack = make_rack([HostSpec("node01", [CardSpec("ConnectX-6", mode="ib")])])
    host = rack["node01"]
    card = host.cards[0]
    settings = {"ADVANCED_PCI_SETTINGS": True, "MAX_ACC_OUT_READ": 44, "PCI_WR_ORDERING": 1}
    variables = {
        "rdma_firmware_images": new_images(tmp_path, CX6),
        "rdma_ports": [{"mode": "eth", "vfs": 8, "rdma": False}],
        "rdma_card_settings": [{"settings": settings}],
        "rdma_activation": "reset",
    }
    rack.write_inventory(variables)
    run = rack.playbook("linkup.rdma.provision", "--tags", "firmware,sriov")
    assert (card.count("reset"), card.running, card.link_types) == (1, CX6.new, ["eth"]), run.stdout
    assert card.settings == {**settings, **SRIOV}
    before = macs(host)
    assert len(set(before)) == 8, run.stdout

    card.set(version=CX6.old)
    # As when a container has taken the VF's interface.
    (host.sys / f"bus/pci/devices/{card.pci}/virtfn3/net").mkdir()
    refused = rack.module(host, "activate", {"activation": "reset", "wait": 0})
    assert (codes(refused), refused["changed"], "a container" in refused["msg"]) == (["reset-card-in-use"], False, True)
    result = rack.module(host, "activate", {"activation": "reset", "wait": 0, "vfs_in_use": "allow"})
    assert (codes(result), card.count("reset"), macs(host)) == ([], 2, before)
