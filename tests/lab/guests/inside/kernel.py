"""The card's side in the real kernel: a Soft-RoCE device, a network interface, and the face laid over sysfs."""

import json
import os
import subprocess

from ...card.face import Interface, face, pci_home
from ...card.tree import Link, Tree
from ...images import mac_of
from .wiring import DEVICE, PCI, RUN

FACE = f"{RUN}/sys"
# units/networkd.conf gives this view back to systemd-networkd, which accepts only the real sysfs.
REAL_NET = f"{RUN}/real-net"
INTERFACES = {"ib": ("ib0", 2044), "eth": ("enp65s0np0", 1500)}


def run(command):
    return subprocess.run(command.split(), check=True, stdout=subprocess.PIPE).stdout


def loaded_modules():
    with open("/proc/modules") as file:
        return {words[0] for words in map(str.split, file) if words[4] == "Live"}


class Kernel:
    def __init__(self, card):
        self._card = card
        self._has_device, self._interface_name = False, None
        self._pci_devices = _real_links("bus/pci/devices", "/sys/bus/pci/devices")
        self._tree = Tree(FACE, absolute_links=True)
        os.makedirs(REAL_NET)
        # Services that already run, systemd-udevd and systemd-networkd among them, keep the real sysfs.
        run("mount --make-private /sys")
        run(f"mount --bind /sys/class/net {REAL_NET}")
        run("ip link set eth1 mtu 65520")
        # Otherwise eth1 would answer for the addresses of the interface that sits on it, and take its packets.
        with open("/proc/sys/net/ipv4/conf/eth1/arp_ignore", "w") as setting:
            setting.write("1")

    def follow(self, modules):
        """Make or remove the RDMA device and the interface, as the driver would with these modules loaded."""
        driver, mode = self._card.model.driver, self._card.modes[0]
        has_device = f"{driver}_ib" in modules and not self._card.recovery
        if has_device != self._has_device:
            run(f"rdma link add {DEVICE} type rxe netdev eth1" if has_device else f"rdma link delete {DEVICE}")
            self._has_device = has_device
        has_interface = has_device and (mode == "eth" or "ib_ipoib" in modules)
        name, mtu = INTERFACES[mode] if has_interface else (None, None)
        if name != self._interface_name:
            if self._interface_name:
                run(f"ip link delete {self._interface_name}")
            if name:
                address = mac_of(self._card.guid).to_bytes(6, "big").hex(":")
                run(f"ip link add {name} link eth1 address {address} mtu {mtu} type macvlan")
            self._interface_name = name

    def show(self, modules, status):
        guid = self._card.ports[0].guid
        interfaces = [self._interface(guid)] if self._interface_name else []
        drawn = face([self._card], modules, {guid: status}, interfaces, os.uname().nodename, {PCI: DEVICE})
        for interface in interfaces:
            # A program that has just changed these must read them back without waiting for the next drawing.
            for name in ("mtu", "flags"):
                real = f"/sys/devices/virtual/net/{interface.name}/{name}"
                drawn[f"{pci_home(PCI)}/net/{interface.name}/{name}"] = Link(real)
        self._tree.draw(self._pci_devices | _real_links("class/net", REAL_NET) | drawn)
        for folder in ("bus/pci/devices", "class/net", "class/infiniband"):
            ours, real = f"{FACE}/{folder}", f"/sys/{folder}"
            if os.path.isdir(ours) and not os.path.samefile(ours, real):
                run(f"mount --bind {ours} {real}")

    def _interface(self, guid):
        (link,) = json.loads(run(f"ip -json address show {self._interface_name}"))
        interface = Interface(link["ifname"], guid, link["ifindex"], link["mtu"], up="UP" in link["flags"])
        interface.addresses = [address["local"] for address in link["addr_info"]]
        return interface


def _real_links(folder, view):
    """The entries that the kernel has in a folder which the face covers."""
    return {
        f"{folder}/{entry.name}": Link(os.path.normpath(f"/sys/{folder}/{os.readlink(entry.path)}"))
        for entry in os.scandir(view)
        if entry.is_symlink()
    }
