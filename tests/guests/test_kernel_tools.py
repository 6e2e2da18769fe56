"""The kernel module under real DKMS, dracut, lsinitrd and depmod, on a host that runs a vendor's stack."""

import json
import os

import pytest

from lab.kernel_tools import RUNNING, KernelTools

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="mmdebstrap and chroot need root")

STACK = "mlx5_core mlx5_ib ib_core ib_uverbs ib_umad rdma_ucm ib_ipoib"
CONVERGE = """python3 -B - <<END
import json
import os
from plugins.module_utils.subjects.kernel.apply import converge
from plugins.module_utils.base.outcome import Outcome
outcome = Outcome(check_mode=False)
converge(outcome)
print(json.dumps([list(map(str, outcome.changes)), [finding.seen for finding in outcome.findings]]))
END"""
DRACUT = """
printf 'ID=rocky\\nVERSION_ID=9.4\\n' > /etc/os-release
echo 'dracutmodules="kernel-modules-extra" force_drivers=" mlx5_ib " compress=cat' > /etc/dracut.conf.d/lab.conf
mkdir -p /etc/depmod.d
echo 'search updates extra weak-updates built-in' > /etc/depmod.d/dist.conf
"""


@pytest.fixture
def host(tmp_path):
    host = KernelTools(tmp_path)
    host.run(
        f"""card=/sys/bus/pci/devices/0000:41:00.0
mkdir -p $card /lib/modules/{RUNNING}/kernel /lib/modules/{RUNNING}/extra/vendor
echo 0x15b3 > $card/vendor
echo 0x101b > $card/device
for name in {STACK}; do cp "$(modinfo -k {host.next} -n $name)" /lib/modules/{RUNNING}/extra/vendor; done
depmod {RUNNING}
touch /boot/vmlinuz-{RUNNING}"""
    )
    return host


def converge(host):
    """Its changes, and what it still finds."""
    return tuple(json.loads(host.run(CONVERGE)))


def link_weak_updates(host):
    """What weak-modules does when a kernel is installed beside a kmod package."""
    folder = f"/lib/modules/{host.next}/weak-updates/vendor"
    host.run(f"mkdir -p {folder}; ln -s /lib/modules/{RUNNING}/extra/vendor/*.ko {folder}; depmod {host.next}")


def drivers_in_initramfs(host):
    return host.run(f"lsinitrd --kver {host.next} | grep mlx5_core.ko")


def test_weak_updates_in_the_initramfs_are_no_mixed_stack(host):
    host.run(DRACUT)
    link_weak_updates(host)
    host.run(f"dracut --force --kver {host.next}")
    assert "weak-updates/vendor/mlx5_core.ko -> " in drivers_in_initramfs(host)
    assert converge(host) == ([], [])


def test_an_initramfs_from_before_the_weak_updates_is_rebuilt_once(host):
    host.run(f"{DRACUT}dracut --force --kver {host.next}")
    link_weak_updates(host)
    assert "weak-updates" not in drivers_in_initramfs(host)
    assert converge(host) == ([f"rebuild the initramfs of kernel {host.next}"], [])
    assert "weak-updates" in drivers_in_initramfs(host)
    assert converge(host) == ([], [])


def test_dkms_builds_the_stack_for_the_next_kernel_or_its_error_is_reported(host):
    host.run(
        f"""mkdir /usr/src/vendor-1
cd /usr/src/vendor-1
printf '%s\\n' PACKAGE_NAME=vendor PACKAGE_VERSION=1 AUTOINSTALL=yes > dkms.conf
number=0
for name in {STACK}; do
    printf '#include <linux/module.h>\\nMODULE_LICENSE("GPL");\\nMODULE_VERSION("24.10");\\n' > $name.c
    echo "obj-m += $name.o" >> Makefile
    echo "BUILT_MODULE_NAME[$number]=$name; DEST_MODULE_LOCATION[$number]=/updates" >> dkms.conf
    number=$((number + 1))
done
# As in a real stack, the drivers depend on ib_core.
echo 'int core; EXPORT_SYMBOL(core);' >> ib_core.c
echo 'extern int core; int *user = &core;' >> mlx5_ib.c
dkms add vendor/1
echo '#error not for this kernel' >> mlx5_core.c"""
    )
    build = f"build the added modules for kernel {host.next} with DKMS"
    _, (seen,) = converge(host)
    assert f"trying to {build} gave: " in seen

    host.run("sed -i /error/d /usr/src/vendor-1/mlx5_core.c")
    assert converge(host) == ([build], [])
    assert "/updates/dkms/" in host.run(f"modinfo -k {host.next} -n mlx5_ib")
    assert converge(host) == ([], [])
