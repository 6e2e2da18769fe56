"""The sandboxes behave like the hosts that they stand for."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lab import images
from lab.card.face import ACTIVE, DOWN, INIT
from lab.rack import CardSpec, HostSpec, Rack, wait_until, why_unavailable
from support.subnets import guid_of

PORT = "/sys/class/infiniband/mlx5_0/ports/1"


def test_a_bare_host_gets_its_tools_from_packages_and_its_device_from_modules(make_rack):
    host = make_rack([HostSpec("node01", installed=False)])["node01"]
    assert host.run("for p in mstflint sminfo opensm; do command -v $p; done", check=False).stdout == ""
    assert not host.exists("/sys/class/infiniband")
    host.run("apt-get install -y -o A=b mstflint infiniband-diags && modprobe -a mlx5_ib")
    assert "MT_0000000223" in host.run("mstflint -d 41:00.0 query").stdout
    assert host.run("dpkg-query -W -f='${Package} ${db:Status-Status}\\n' mstflint").stdout == "mstflint installed\n"
    assert host.read(f"{PORT}/state") == "2: INIT\n"
    assert "mlx5_ib 65536" in host.read("/proc/modules")
    assert "is ib_umad module loaded?" in host.run("sminfo", check=False).stderr
    load_verbs = ["python3", "-Sc", "import ctypes; ctypes.CDLL('libibverbs.so.1')"]
    assert host.run(load_verbs, check=False).returncode == 1
    host.install("libibverbs1")
    host.run(load_verbs, user="tester")
    host.run("modprobe ib_umad && apt-get install -y opensm")
    wait_until(lambda: host.read(f"{PORT}/state") == "4: ACTIVE\n")


@pytest.mark.parametrize(("system", "folder"), [("debian", "opensm"), ("rocky", "rdma"), ("opensuse", "opensm")])
def test_the_packaged_opensm_programs_keys_that_sysfs_shows(make_rack, system, folder):
    rack = make_rack([HostSpec("node01", os=system), HostSpec("node02", [CardSpec("ConnectX-3")])])
    manager, member = rack
    second_port = member.cards[0].ports[1].guid
    manager.write(f"/etc/{folder}/partitions.conf", f"Default=0x7fff: ALL=full;\na=0x10: {second_port:#x}=full;\n")
    assert member.status().state == INIT
    rack.start_subnet_manager(manager)
    wait_until(lambda: member.read("/sys/class/infiniband/mlx4_0/ports/2/pkeys/1") == "0x8010\n")
    assert 0x8010 not in member.status(port=0).pkeys
    assert f"{manager.cards[0].guid:#x}" in member.run("sminfo -C mlx4_0 -P 2").stdout
    manager.run("systemctl stop opensm")
    assert member.run("sminfo", check=False).returncode != 0
    assert member.status().state == ACTIVE


def test_starting_a_manager_waits_for_the_handover_to_the_best_port(make_rack):
    rack = make_rack([HostSpec("node01", [CardSpec(), CardSpec("ConnectX-3")])])
    host = rack["node01"]
    host.install("opensm")
    host.run(f"systemctl start opensm@{guid_of(host, 1)}")
    rack.wait_until_active()
    rack.start_subnet_manager(host)
    ports = "mlx5_0 -P 1", "mlx4_0 -P 1", "mlx4_0 -P 2"
    states = [host.run(f"sminfo -C {port} -D 0").stdout.split()[-1] for port in ports]
    assert states == ["SMINFO_MASTER", "SMINFO_STANDBY", "SMINFO_STANDBY"]
    assert {status.sm_lid for status in host.kernel.linked_statuses()} == {host.status().lid}


def test_more_hosts_than_ibsim_has_slots_ask_at_once_and_a_cable_can_be_pulled(make_rack):
    rack = make_rack(12)
    rack.start_subnet_manager("node01")
    with ThreadPoolExecutor(12) as pool:
        answers = list(pool.map(lambda host: host.run("for i in 1 2 3; do sminfo -C mlx5_0 -P 1; done").stdout, rack))
    assert [answer.count("SMINFO_MASTER") for answer in answers] == [3] * 12
    rack.pull_cable("node05")
    assert rack["node05"].status().state == DOWN
    rack.restore_cable("node05")
    wait_until(lambda: rack["node05"].status().state == ACTIVE)


def test_a_reset_and_a_reboot_load_what_is_on_flash(make_rack, tmp_path):
    host = make_rack([HostSpec("node01", [CardSpec(mode="eth", stuck_until="reboot")])])["node01"]
    assert host.read(f"{PORT}/state") == "4: ACTIVE\n"
    image, boot_id = images.write_image(tmp_path, "20.39.1002", "MT_0000000223"), "/proc/sys/kernel/random/boot_id"
    host.run(f"mstflint -d 41:00.0 -i {image} burn && mstconfig -d 41:00.0 -y set LINK_TYPE_P1=IB")
    host.run("mstfwreset -d 41:00.0 --level 3 -y reset")
    assert host.run(f"cat {PORT}/../../fw_ver {PORT}/link_layer").stdout == "20.39.1002\nEthernet\n"
    before = host.read(boot_id)
    host.run("systemctl reboot")
    wait_until(lambda: host.boots == 2)
    assert host.run(f"cat {PORT}/link_layer {PORT}/state").stdout == "InfiniBand\n2: INIT\n"
    assert host.read(boot_id) != before


def test_a_write_to_mlx4_port_acts_at_once_or_is_refused(make_rack):
    host = make_rack([HostSpec("node01", [CardSpec("ConnectX-3"), CardSpec("ConnectX-3 EN")])])["node01"]
    vpi, ethernet_only = (f"/sys/bus/pci/devices/{card.pci}" for card in host.cards)
    line = f"echo eth > {vpi}/mlx4_port2 && cat {vpi}/mlx4_port2 {vpi}/infiniband/*/ports/2/link_layer"
    assert host.run(line).stdout == "eth\nEthernet\n"
    assert "Operation not supported" in host.run(f"/bin/echo ib > {ethernet_only}/mlx4_port1", check=False).stderr
    assert "port 1 is not supported on this HCA" in host.run("dmesg").stdout


def test_networkd_makes_an_ipoib_child_again_after_a_reboot(make_rack):
    host = make_rack([HostSpec("node01", [CardSpec("ConnectX-3")])])["node01"]
    host.write("/etc/systemd/network/a.netdev", "[NetDev]\nName=ib0.8010\nKind=ipoib\n[IPoIB]\nPartitionKey=0x10\n")
    host.write("/etc/systemd/network/a.network", "[Match]\nName=ib0\n[Network]\nIPoIB=ib0.8010\n")
    host.write("/etc/systemd/network/b.network", "[Match]\nName=ib0.8010\n[Network]\nAddress=10.1.0.5/16\n")
    host.reboot()
    assert "inet 10.1.0.5/16" in host.run("ip -o addr show dev ib0.8010").stdout
    assert host.run("cd /sys/class/net/ib0.8010; echo connected > mode; cat pkey mtu").stdout == "0x8010\n65520\n"
    host.run("ip link delete ib0.8010")
    assert not host.exists("/sys/class/net/ib0.8010")


def test_ansible_reaches_live_hosts_and_a_stopped_rack_leaves_nothing(tmp_path):
    if reason := why_unavailable():
        pytest.skip(reason)
    play = tmp_path / "play.yml"
    play.write_text(
        "- {hosts: all, gather_facts: false, become: true, tasks: [shell: hostname > /etc/linkup-lab-mark]}"
    )
    with Rack(2) as rack:
        rack["node02"].power_off()
        rack.write_inventory({"ansible_user": "tester"})
        assert rack.playbook(play).returncode == 4
        assert rack["node01"].changes()["/etc/linkup-lab-mark"] == b"node01\n"
        namespace = rack["node01"].run("sleep 600 >&- 2>&- & readlink /proc/self/ns/uts").stdout.strip()
        mounts = Path("/proc/mounts").read_text()
    assert not os.path.exists("/etc/linkup-lab-mark")
    assert str(rack.folder) not in mounts
    assert not rack.folder.exists()
    assert namespace not in subprocess.run("readlink /proc/*/ns/uts", shell=True, capture_output=True, text=True).stdout
