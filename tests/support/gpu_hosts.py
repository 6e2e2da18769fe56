"""Builds hosts with GPUs and a PCIe tree, in memory or as the directories and configuration spaces of sysfs."""

import os
import struct

from .hosts import HostBuilder

PCI = "/sys/bus/pci/devices"
H100, CONNECTX_7, SWITCH, ROOT_PORT = "10de:2330", "15b3:1021", "1000:c030", "8086:352a"
# What the kernel sets when there is an IOMMU: source validation, both redirections, and upstream forwarding.
ACS_ON = 0x1D
OPEN_DRIVER = "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  570.86.15  Release Build\n"
X86 = "cpu:type:x86,ven0000fam0006mod008F:feature:,0000,0001,009E"


class GpuHost(HostBuilder):
    def __init__(self, distribution="debian"):
        super().__init__(distribution)
        self.text("/proc/driver/nvidia/version", OPEN_DRIVER).text("/sys/devices/system/cpu/modalias", f"{X86}\n")

    def function(self, pci, pci_id, kind, above=(), numa=0, speed=32, width=16, **files):
        """`above` are its bridges, from the root port down."""
        link = {"current_link_speed": f"{speed:.1f} GT/s PCIe", "current_link_width": width}
        link |= {name.replace("current", "max"): value for name, value in link.items()}
        self.card(pci, pci_id, **{"class": kind, "numa_node": numa, **link, **files})
        self.links[f"{PCI}/{pci}"] = "/".join([f"../../../devices/pci{[*above, pci][0][:-5]}", *above, pci])
        return self

    def bridge(self, pci, above=(), pci_id=SWITCH, acs=0, **more):
        return self.function(pci, pci_id, "0x060400", above, config=f"{acs:#06x}", **more)

    def pair(self, number, device=None, *, numa=0, acs=0, **port):
        """A switch with a GPU on bus N3 and a card on bus N4, under its ports N2:00.0 and N2:01.0."""
        root, upstream = f"0000:{number:x}0:01.0", f"0000:{number:x}1:00.0"
        to_gpu, to_card = (f"0000:{number:x}2:0{slot}.0" for slot in (0, 1))
        self.bridge(root, pci_id=ROOT_PORT, acs=acs).bridge(upstream, [root])
        self.bridge(to_gpu, [root, upstream], acs=acs).bridge(to_card, [root, upstream], acs=acs)
        self.function(f"0000:{number:x}3:00.0", H100, "0x030200", [root, upstream, to_gpu], numa)
        return self.adapter(
            f"0000:{number:x}4:00.0", device or f"mlx5_{number}", [root, upstream, to_card], numa, **port
        )

    def adapter(self, pci, device, above=(), numa=0, pci_id=CONNECTX_7, **port):
        self.function(pci, pci_id, "0x020700", above, numa, driver="mlx5_core")
        guid = 0x0002C90300000001 + 16 * len(self.links)
        return self.port(device, **{"guid": guid, "rate": "400 Gb/sec (4X NDR)", **port})

    def set(self, pci, **files):
        for name, value in files.items():
            self.text(f"{PCI}/{pci}/{name.replace('__', '/')}", f"{value}\n")
        return self

    def write_sysfs(self, sys):
        """Writes all that lies under /sys into that directory."""
        functions = sys / "bus/pci/devices"
        functions.mkdir(parents=True, exist_ok=True)
        for path, target in self.links.items():
            if os.path.dirname(path) == PCI:
                (sys / target.removeprefix("../../../")).mkdir(parents=True, exist_ok=True)
                (sys / path[5:]).symlink_to(target)
        for path, text in {**dict.fromkeys(self.modes, ""), **self.texts}.items():
            if path.startswith("/sys/"):
                file = sys / path[5:]
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(config_space(int(text, 16)) if file.name == "config" else text.encode())
        for path, target in self.links.items():
            if path.endswith("/device"):
                (sys / path[5:]).symlink_to(f"../../../bus/pci/devices/{target}")
        return sys


def config_space(acs):
    """As pci_regs.h has it: AER, a serial number, and ACS at 0xf24, where Broadcom's switches have it."""
    space = bytearray(4096)
    for offset, capability, following in ((0x100, 0x01, 0xFB4), (0xFB4, 0x03, 0xF24), (0xF24, 0x0D, 0)):
        struct.pack_into("<I", space, offset, following << 20 | 1 << 16 | capability)
    struct.pack_into("<HH", space, 0xF28, 0x007F, acs)
    return bytes(space)


def gpu_host(pairs=2, **options):
    host = GpuHost()
    for number in range(1, pairs + 1):
        host.pair(number, **options)
    return host
