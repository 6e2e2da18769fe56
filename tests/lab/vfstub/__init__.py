"""A guest with a PCI device that has real virtual functions, and a kernel module that makes it an InfiniBand adapter.

The device is QEMU's NVMe controller. The PCI core, the IOMMU, vfio, ib_ipoib and `ip` are the real ones. The adapter
has the ports of lab.ibstub, with no cable.
"""

import contextlib
import socket
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from .. import ibstub
from ..guests.cache import cached
from ..guests.guest import Guest
from ..guests.kernel_modules import compile_module
from ..guests.machine import Image, Machine
from ..guests.snapshots import snapshot_image

PCI = "0000:01:00.0"
MOST_VFS = 4
SOURCES = [
    *(source for source in ibstub.SOURCES if source.name not in ("main.c", "Kbuild")),
    *(Path(__file__).with_name(name) for name in ("main.c", "Kbuild")),
]
_DEVICES = (
    "intel-iommu",
    "pcie-root-port,id=riser,slot=1",
    "nvme-subsys,id=subsystem",
    f"nvme,bus=riser,serial=1,subsys=subsystem,sriov_max_vfs={MOST_VFS},sriov_vq_flexible=8,sriov_vi_flexible=4",
)
# As in lab.ibstub, rdma-core's rules would only cost time. The device's own driver gives way to the stub.
_SET_UP = """set -e
cd /lib/udev/rules.d; for rule in *-rdma-* *-iwpmd.*; do ln -sf /dev/null /etc/udev/rules.d/$rule; done
cat > /etc/modprobe.d/vfstub.conf <<END
install nvme /sbin/modprobe ib_ipoib; [ -d /sys/module/vfstub ] || /sbin/insmod /root/vfstub.ko
options vfio_iommu_type1 allow_unsafe_interrupts=1
END
[ ! -d /sys/module/nvme ] || rmmod nvme
modprobe nvme
udevadm settle"""


class _MachineWithVfs(Machine):
    """Boots from a snapshot's disk, since the saved memory does not fit a machine with more devices."""

    def _command(self, image: Image, cables: Sequence[int]) -> list[str]:
        command = super()._command(image._replace(snapshot=None), cables)
        return [*command, *(word for device in _DEVICES for word in ("-device", device))]


def built(system: Path) -> Path:
    recipe = [system.name, *(source.read_text() for source in SOURCES)]
    return cached("vfstub", recipe, lambda into: compile_module(system, SOURCES, into / "vfstub.ko")) / "vfstub.ko"


@contextlib.contextmanager
def running_guest() -> Iterator[Guest]:
    image = snapshot_image(installed=True)
    module, cables = built(image.system), socket.socketpair(type=socket.SOCK_DGRAM)
    with tempfile.TemporaryDirectory(prefix="linkup-") as scratch, cables[0], cables[1]:
        guest = Guest(Path(scratch) / "guest")
        guest.machine = _MachineWithVfs(guest.machine.folder)
        try:
            guest.machine.start(image, cables)
            guest.connect(image.system)
            guest.copy(module, "/root/vfstub.ko")
            guest.run(_SET_UP)
            yield guest
        finally:
            guest.stop()
