"""Turns other people's listings of GPU hosts into hosts of the lab."""

import re
from xml.etree import ElementTree

from .gpu_hosts import CONNECTX_7, H100, ROOT_PORT, SWITCH, GpuHost

_ACS_BITS = ("SrcValid", "TransBlk", "ReqRedir", "CmpltRedir", "UpstreamFwd", "EgressCtrl", "DirectTrans")
# The listings without numbers name these.
_NAMED = {
    "Device 2330": (H100, "0x030200"),
    "Device 22a3": ("10de:22a3", "0x068000"),
    "RTX 6000 Ada": ("10de:26b1", "0x030000"),
    "AD102 High Definition Audio": ("10de:22ba", "0x040300"),
    "ConnectX-7": (CONNECTX_7, "0x020000"),
    "ConnectX-6 Dx": ("15b3:101d", "0x020000"),
    "Matrox": ("102b:0536", "0x030000"),
    "ASPEED Graphics": ("1a03:2000", "0x030000"),
}


def _add(host, pci, pci_id, kind, above, numa, device=None, **files):
    host.function(pci, pci_id, kind, above, numa, **files)
    if pci_id.startswith("15b3") and not kind.startswith("0x06"):
        host.port(device or f"ib_{pci}".replace(":", "_"), guid=0x0002C90300000001 + 16 * len(host.links))


def _named(text):
    return next((ids for name, ids in _NAMED.items() if name in text), ("8086:0000", "0x088000"))


def from_lspci(text):
    """lspci -vvv, whose bridges give the range of buses behind them."""
    host, bridges = GpuHost(), []
    for address, title, body in re.findall(r"^(\w\w:\w\w\.\d) (.*)\n((?:\t.*\n)*)", text, re.MULTILINE):
        pci, bus = f"0000:{address}", int(address[:2], 16)
        above = [bridge for bridge, buses in bridges if bus in buses]
        files = {}
        for field, prefix in (("LnkCap", "max"), ("LnkSta", "current")):
            if link := re.search(rf"{field}:.*Speed ([\d.]+)GT/s.*?Width x(\d+)", body):
                files |= {f"{prefix}_link_speed": f"{link[1]} GT/s PCIe", f"{prefix}_link_width": link[2]}
        numa = re.search(r"NUMA node: (\d+)", body)[1]
        if behind := re.search(r"secondary=(\w\w), subordinate=(\w\w)", body):
            bridges.append((pci, range(int(behind[1], 16), int(behind[2], 16) + 1)))
            control = "".join(re.findall(r"ACSCtl:(.*)", body))
            acs = sum(1 << bit for bit, name in enumerate(_ACS_BITS) if f"{name}+" in control)
            host.bridge(pci, above, SWITCH if "PEX890" in title else ROOT_PORT, acs, numa=numa, **files)
        else:
            _add(host, pci, *_named(title), above, numa, **files)
    return host


def from_lspci_tree(text):
    """lspci -tv. A bridge's children stand to the right of it, on its line and the following ones."""
    host, open_bridges = GpuHost(), []
    for line in text.partition("$ nvidia-smi")[0].splitlines()[1:]:
        drawing, _, name = re.sub(r"(\.\d)  ", r"\1\t", line, count=1).partition("\t")
        for item in re.finditer(r"\[0000:(\w\w)\]|(\w\w\.\d)(?:-\[(\w\w))?", drawing):
            open_bridges = [each for each in open_bridges if each[0] < item.start()]
            root, slot, behind = item.groups()
            if root:
                open_bridges = [(item.start(), None, root)]
                continue
            pci, above = f"0000:{open_bridges[-1][2]}:{slot}", [each[1] for each in open_bridges[1:]]
            if behind:
                host.bridge(pci, above, "1022:14ab")
                open_bridges.append((item.start(), pci, behind))
            else:
                _add(host, pci, *_named(name), above, 0)
    return host


def from_nccl(text):
    """NCCL leaves out root ports and downstream ports, so they are made up in a PCI domain of their own."""
    host = GpuHost()

    def add(element, above, numa):
        port = f"eeee:{len(host.links):02x}:00.0"
        host.bridge(port, above, ROOT_PORT)
        pci, kind, above = element.get("busid"), element.get("class"), [*above, port]
        pci_id = f"{element.get('vendor', '')[2:]}:{element.get('device', '')[2:]}"
        if kind == "0x060400":
            subsystem = {name: element.get(name) for name in ("subsystem_vendor", "subsystem_device")}
            host.bridge(pci.replace("ff:ff:", "ff:0f:"), above, pci_id, numa=numa, **subsystem)
            for child in element.findall("pci"):
                add(child, [*above, pci.replace("ff:ff:", "ff:0f:")], numa)
            return
        pci_id = pci_id if len(pci_id) > 1 else H100 if kind.startswith("0x03") else CONNECTX_7
        for function, name in enumerate([net.get("name") for net in element.iter("net")] or [None]):
            _add(host, f"{pci[:-1]}{function}", pci_id, kind, above, numa, name)

    for processor in ElementTree.fromstring(text).iter("cpu"):
        for element in processor.findall("pci"):
            add(element, [], processor.get("numaid"))
    return host


def from_hwloc(text):
    host = GpuHost()

    def add(element, above, numa):
        numa = next((node.get("os_index") for node in element.findall("object[@type='NUMANode']")), numa)
        if pci := element.get("pci_busid"):
            kind, pci_id = re.match(r"(\w{4}) \[(.{9})\]", element.get("pci_type")).groups()
            _add(host, pci, pci_id, f"0x{kind}00", above, numa)
            above = [*above, pci]
        for child in element.findall("object"):
            add(child, above, numa)

    add(ElementTree.fromstring(text), [], 0)
    return host
