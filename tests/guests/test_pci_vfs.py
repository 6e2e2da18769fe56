"""Real PCI virtual functions, under the real ib_ipoib, ip, vfio, udev and systemd. See lab.vfstub."""

import json
import platform
import re
from pathlib import Path

import ansible
import pytest

from ansible_collections.linkup.rdma.plugins.plugin_utils.core.packing import source_digest
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.reapply import reapply_program
from lab import vfstub
from lab.guests.rack import CHECKOUT
from lab.rack import wait_until
from lab.vfstub import MOST_VFS, PCI

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the guest has Intel's IOMMU")

HERE = f"/sys/bus/pci/devices/{PCI}"
# What QEMU does to take a device: open its group, put that into a container, and ask for the device.
HOLD = """
import fcntl, os, signal, struct, sys
vf = os.path.basename(os.path.realpath(sys.argv[1]))
container = os.open("/dev/vfio/vfio", os.O_RDWR)
group = os.open("/dev/vfio/" + os.path.basename(os.path.realpath(sys.argv[1] + "/iommu_group")), os.O_RDWR)
fcntl.ioctl(group, 0x3B68, struct.pack("i", container))
fcntl.ioctl(container, 0x3B66, 1)
fcntl.ioctl(group, 0x3B6A, bytearray(vf.encode() + bytes(1)))
with open("/run/holder", "w") as file:
    file.write(str(os.getpid()))
signal.pause()
"""


@pytest.fixture(scope="module")
def guest():
    with vfstub.running_guest() as guest:
        # With these the modules run without a playbook around them, which is much quicker.
        guest.copy(Path(ansible.__file__).with_name("module_utils"), "/opt/python/ansible/module_utils")
        guest.write("/opt/python/ansible/__init__.py", "")
        for item in ("modules", "module_utils"):
            guest.copy(CHECKOUT / "plugins" / item, f"/opt/python/plugins/{item}")
        yield guest


def module(guest, name, **arguments):
    stdin = json.dumps({"ANSIBLE_MODULE_ARGS": arguments})
    done = guest.run(f"cd /opt/python; python3 -m plugins.modules.{name}", stdin=stdin, check=False)
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def options(count):
    return {"host_name": "node01", "ports": [{"match": {"pci": PCI}, "vfs": count}]}


def set_vfs(guest, count, **more):
    return module(guest, "sriov", **options(count), **more)


def codes(result):
    return [finding["code"] for finding in result["findings"]]


def live(guest):
    """The GUIDs and policies that `ip` shows, and the GUIDs that the VFs' own drivers have read."""
    shown = guest.run(f"ip link show; cat {HERE}/virtfn*/infiniband/*/node_guid", check=False).stdout
    told = re.findall(r"NODE_GUID (\S+), PORT_GUID (\S+), link-state (\w+)", shown)
    return told, [guid.replace(":", "") for guid in re.findall(r"(?m)^(?:[0-9a-f]{4}:?){4}$", shown)]


def as_live(result):
    guids = [vf["identity"] for vf in result["vfs"]]
    return [(guid, guid, "auto") for guid in guids], [guid.replace(":", "") for guid in guids]


def test_vfs_are_made_once_and_bind_only_after_they_have_their_guids(guest):
    assert codes(set_vfs(guest, MOST_VFS + 1)) == ["sriov-unavailable"]
    checked = set_vfs(guest, 3, _ansible_check_mode=True)
    assert live(guest) == ([], [])
    result = set_vfs(guest, 3)
    assert (codes(result), result["changes"], len(result["vfs"])) == ([], checked["changes"], 3)
    assert live(guest) == as_live(result)
    assert not set_vfs(guest, 3)["changed"]


def test_a_vf_that_bound_with_another_guid_is_bound_again(guest):
    result = set_vfs(guest, 3)
    guest.run(f"ip link set $(ls {HERE}/net) vf 1 port_guid 00:00:00:00:00:00:00:01")
    assert "VF 1 of" in set_vfs(guest, 3)["changes"][0]
    assert live(guest) == as_live(result)


def test_vfs_are_not_removed_while_one_is_in_use(guest):
    set_vfs(guest, 3)
    guest.write("/root/hold.py", HOLD)
    guest.run(
        f"""set -e
ip address add 192.0.2.1/24 dev $(ls {HERE}/virtfn1/net)
ip netns add tenant
ip link set $(ls {HERE}/virtfn2/net) netns tenant
modprobe vfio-pci
vf=$(basename $(readlink {HERE}/virtfn0))
echo vfio-pci > {HERE}/virtfn0/driver_override
echo $vf > {HERE}/virtfn0/driver/unbind
echo $vf > /sys/bus/pci/drivers_probe
python3 /root/hold.py {HERE}/virtfn0 > /root/hold.log 2>&1 &
while [ ! -s /run/holder ]; do kill -0 $! || {{ cat /root/hold.log; exit 1; }}; sleep 0.2; done"""
    )
    assert not set_vfs(guest, 3)["changed"]
    refused = set_vfs(guest, 0)
    assert (codes(refused), refused["changed"]) == (["vf-in-use"], False)
    assert all(user in refused["msg"] for user in ("python3 (pid", "has an IP address", "a container"))
    assert codes(set_vfs(guest, 0, drain="true")) == ["vf-in-use"]
    assert guest.run(f"cat {HERE}/sriov_numvfs").stdout == "3\n"

    drain = "job=$(cat /run/holder); kill $job; while [ -e /proc/$job/fd/4 ]; do sleep 0.2; done"
    result = set_vfs(guest, 2, drain=drain)
    assert (codes(result), live(guest)) == ([], as_live(result))


def test_vfs_are_back_after_a_driver_reload_and_a_reboot(guest, tmp_path):
    expected = as_live(set_vfs(guest, 2))
    (tmp_path / "program").write_bytes(reapply_program())
    guest.copy(tmp_path / "program", "/root/program")
    entry = {"subject": "sriov", "order": 10, "cards": [PCI], "options": options(2)}
    stored = module(guest, "reapply", subject="sriov", entry=entry, source=source_digest(), upload="/root/program")
    assert codes(stored) == []
    guest.run("rmmod vfstub; insmod /root/vfstub.ko")
    wait_until(lambda: live(guest) == expected, timeout=180)

    # In the place of libvirt, which the unit must precede.
    unit = f"[Service]\nType=oneshot\nExecStart=/bin/sh -c 'ls {HERE}/virtfn1/infiniband > /run/seen'\n"
    guest.write("/etc/systemd/system/libvirtd.service", f"{unit}[Install]\nWantedBy=multi-user.target\n")
    guest.run("systemctl enable libvirtd")
    guest.reboot()
    guest.run("systemctl is-system-running --wait", check=False)
    journal = guest.run("journalctl -b -u linkup-reapply").stdout
    assert (live(guest), bool(guest.run("cat /run/seen").stdout)) == (expected, True), journal
