"""ACS in the configuration space of QEMU's root ports, which the kernel turns on for the IOMMU at each boot."""

import json
import platform

import pytest

from lab.guests.root_ports import ROOT_PORTS, TO_CARD, TO_GPU, gpu_guest
from support.command import linkup

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the guest has Intel's IOMMU")

ON, CLEARED = "001d", "0011"


def acs_of(guest):
    return guest.run("; ".join(f"setpci -s {port} ECAP_ACS+6.w" for port in ROOT_PORTS)).stdout.split()


def test_acs_is_found_cleared_and_clear_after_a_reboot():
    with gpu_guest() as rack:
        guest = rack.node01
        rack.write_inventory({"rdma_ports": [{"gpu": True}], "rdma_gpu_acs": "clear"})
        assert acs_of(guest) == [ON, ON, ON]

        doctor = linkup("doctor", "--json", "-i", rack.inventory, "--timeout", 600)
        report = json.loads(doctor.stdout)["hosts"]["node01"]
        seen = {finding["code"]: finding["seen"] for finding in report["findings"]}
        assert f"ACS on {TO_GPU}, {TO_CARD} " in seen["gpudirect-blocked"]

        play = rack.folder / "play.yml"
        play.write_text("- {hosts: node01, gather_facts: false, roles: [linkup.rdma.gpu]}")
        run = rack.playbook(play)
        assert run.returncode == 0, run.stdout
        assert acs_of(guest) == [CLEARED, CLEARED, ON]
        assert "\nNCCL_IB_HCA==mlx5_1:1\n" in guest.run("cat /etc/nccl.conf").stdout

        guest.run("echo ibp2s0 > /etc/lab-device-name")
        guest.reboot()
        guest.run("systemctl is-system-running --wait", check=False)
        log = guest.run("journalctl --boot --unit linkup-reapply --no-pager").stdout
        assert f"clear ACS redirection on bridge {TO_GPU}" in log
        assert acs_of(guest) == [CLEARED, CLEARED, ON]
        assert "\nNCCL_IB_HCA==ibp2s0:1\n" in guest.run("cat /etc/nccl.conf").stdout
        assert ("gpudirect-translated" in seen, report["ports"][0]["gpu_path"]) == (True, "PHB")
