"""The driver_stack module under real apt and DKMS in a guest, which then boots into each stack's modules."""

import shlex
from pathlib import Path

import ansible
import pytest

from lab import doca
from lab.doca import DOES_NOT_BUILD, GOOD, NEWER, StackHost
from lab.guests.rack import CHECKOUT, running_rack
from lab.guests.unpacking import unpack_packages

BUILDER = "/usr/sbin/update-initramfs"
SET_UP = f"""
rm -f /etc/apt/sources.list.d/*
echo 'deb [trusted=yes] file:///srv/distribution/debian ./' > /etc/apt/sources.list
mkdir -p /root/pci/0000:41:00.0 /var/lib/dkms
echo 0x15b3 > /root/pci/0000:41:00.0/vendor
echo 0x101b > /root/pci/0000:41:00.0/device
ln -sf gcc /usr/bin/cc
ldconfig
# The guests' tiny initramfs holds no RDMA module.
ln -s /bin/true {BUILDER}
"""


class StackGuest(StackHost):
    """Only the commands of `run` see the ConnectX-6."""

    def __init__(self, guest):
        self.guest, self.flavour = guest, doca.FLAVOURS["debian"]
        self.next = guest.run("uname -r").stdout.strip()
        unpack_packages(guest, ["dkms", f"linux-headers-{self.next}"])
        for path in ("distribution/debian", "mirror"):
            guest.copy(doca.repositories() / path, f"/srv/{path}")
        guest.copy(Path(ansible.__file__).with_name("module_utils"), "/opt/ansible/module_utils")
        guest.write("/opt/ansible/__init__.py", "")
        for item in ("modules", "module_utils"):
            guest.copy(CHECKOUT / "plugins" / item, f"/opt/plugins/{item}")
        guest.run(f"set -e{SET_UP}")
        self.install(*self.flavour.libraries, "rdma-core", "infiniband-diags", "mstflint", "pciutils")

    def run(self, script):
        script = f"mount --bind /root/pci /sys/bus/pci/devices\n{script}"
        return self.guest.run(f"PYTHONPATH=/opt unshare --mount sh -ec {shlex.quote(script)}", timeout=1800).stdout

    def loaded_after_reboot(self):
        """The version of NVIDIA's mlx5_core, or nothing for the kernel's own."""
        self.guest.reboot()
        self.guest.run("modprobe -a mlx5_core mlx5_ib && test -d /sys/module/mlx5_core")
        return self.guest.run("cat /sys/module/mlx5_core/version", check=False).stdout.strip()


@pytest.fixture(scope="module")
def host():
    with running_rack() as rack:
        rack.node02.stop()
        yield StackGuest(rack.node01)


def test_a_host_that_cannot_rebuild_its_initramfs_is_refused_before_the_change(host):
    with host.guest.broken(f"mv {BUILDER} /root", f"mv /root/update-initramfs {BUILDER}"):
        [refusal] = host.module(GOOD)["findings"]
    assert "update-initramfs is not installed" in refusal["seen"]
    assert "doca-ofed" not in host.packages()


def test_a_module_that_does_not_build_leaves_the_old_stack(host):
    inbox = host.packages()
    assert [finding["code"] for finding in host.module(DOES_NOT_BUILD)["findings"]] == ["driver-build-failed"]
    assert (host.packages(), "/kernel/" in host.driver(field="filename")) == (inbox, True)


@pytest.mark.slow
def test_inbox_to_doca_then_an_upgrade_and_back(host):
    inbox = host.packages()
    for version, loaded in ((GOOD, "25.321"), (NEWER, "25.330"), (None, "")):
        result = host.module(version)
        assert (result.get("msg"), result["changed"]) == (None, True)
        assert host.loaded_after_reboot() == loaded
        assert not host.module(version)["changed"]
    assert (host.packages(), host.exists(doca.UPDATER_CALLS)) == (inbox, False)
