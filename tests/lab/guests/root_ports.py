"""One guest with an IOMMU and PCIe root ports, which are the only bridges with ACS that QEMU 7.2 has."""

import contextlib
import socket
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from .machine import Image, Machine
from .rack import Rack
from .repository import repository_image
from .system import system_image

# Each has a test device behind it. No card is behind the last.
TO_GPU, TO_CARD, TO_DISK = ROOT_PORTS = ("0000:00:10.0", "0000:00:11.0", "0000:00:12.0")

# QEMU has neither a GPU nor a ConnectX, so directories with their ids cover two of the test devices.
_DISGUISE = f"""#!/bin/sh
set -e
cover() {{
    real=$(realpath /sys/bus/pci/devices/$1/0000:*:00.0) fake=/run/lab/$1
    mkdir -p $fake
    echo $2 > $fake/vendor; echo $3 > $fake/device; echo $4 > $fake/class
    ln -s $(realpath $real/iommu_group) $fake/iommu_group
    mount --bind $fake $real
}}
cover {TO_GPU} 0x10de 0x2330 0x030200
cover {TO_CARD} 0x15b3 0x1021 0x020700
device=/run/lab/infiniband/$(cat /etc/lab-device-name)
mkdir -p $device/ports/1 $fake/infiniband/${{device##*/}}
ln -s $real $device/device
echo '4: ACTIVE' > $device/ports/1/state
echo InfiniBand > $device/ports/1/link_layer
modprobe ib_core
mount --bind /run/lab/infiniband /sys/class/infiniband
"""
_UNIT = """[Unit]
DefaultDependencies=no
After=local-fs.target
Before=sysinit.target
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/bin/sh /root/disguise
[Install]
WantedBy=sysinit.target
"""


class _WithRootPorts(Machine):
    def _command(self, image: Image, cables: Sequence[int]) -> list[str]:
        command = super()._command(image, cables)
        # It stands for bare metal. In a guest that says so, Linkup leaves ACS alone.
        command[command.index("-cpu") + 1] += ",-hypervisor"
        command[1:1] = ["-device", "intel-iommu,intremap=off"]
        for number, pci in enumerate(ROOT_PORTS, 1):
            command += ["-device", f"pcie-root-port,id=port{number},chassis={number},addr={pci[-4:]}"]
            command += ["-device", f"pci-testdev,bus=port{number}"]
        return command


@contextlib.contextmanager
def gpu_guest() -> Iterator[Rack]:
    """A rack of node01 alone, booted from its disk. /etc/lab-device-name names its RDMA device at each boot."""
    rack, system = Rack(Path(tempfile.mkdtemp(prefix="linkup-"))), system_image()
    guest = rack.node01
    rack.guests, guest.machine = [guest], _WithRootPorts(guest.machine.folder)
    one_end, other_end = socket.socketpair(type=socket.SOCK_DGRAM)
    try:
        with one_end, other_end:
            guest.machine.start(Image(system, repository_image(system)), [one_end, other_end])
        guest.connect(system)
        guest.write("/root/disguise", _DISGUISE)
        guest.write("/etc/systemd/system/lab-disguise.service", _UNIT)
        guest.run("echo mlx5_1 > /etc/lab-device-name && systemctl enable --now lab-disguise")
        yield rack
    finally:
        rack.stop()
