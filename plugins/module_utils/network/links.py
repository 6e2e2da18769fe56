"""Reads the network interfaces as the kernel has them now."""

import ipaddress
import re
from typing import Dict, List, NamedTuple, Optional, Sequence

from ..devices.ports import MEMBERSHIP_BIT, Port
from ..evidence import values
from ..evidence.evidence import Evidence
from ..evidence.rows import Command, Links, Texts
from .routing import Route, read_arp_settings, read_routes

# RoCE needs these commands too. The name is public, and older than that.
TOPIC = "ipoib"
NET = "/sys/class/net"
_UDEV = "/run/udev/data"
_INFINIBAND = "32"
_PERMANENT = "0"
_FILES = ("type", "address", "broadcast", "ifindex", "iflink", "mtu", "flags", "carrier", "mode", "pkey")

ROWS = (
    Texts(tuple(f"{NET}/*/{name}" for name in _FILES)),
    Texts((f"{NET}/*/addr_assign_type",)),
    Links((f"{NET}/*/master",)),
    Texts((f"{_UDEV}/n*",), lines="^E:ID_PATH="),
    Command("ip-addresses", ("ip",), ("-o", "address", "show"), lines="scope (global|site)"),
    # A child that was made by netlink has no mode, pkey or parent file.
    Command("ip-links", ("ip",), ("-d", "-o", "link", "show"), topic=TOPIC, lines="ipoib +pkey|vlan protocol"),
)


class Link(NamedTuple):
    """An interface of an RDMA port. `guid` is the port's, also for a child with an address of its own.

    `pkey` is without the membership bit. `in_udev` says that udev knows the card behind it.
    `mac` is that of an Ethernet parent, if it is the card's own.
    """

    name: str
    guid: Optional[str] = None
    parent: Optional[str] = None
    pkey: Optional[int] = None
    mode: Optional[str] = None
    offers_connected: Optional[bool] = None
    mtu: Optional[int] = None
    up: Optional[bool] = None
    carrier: Optional[bool] = None
    addresses: Optional[List[str]] = None
    master: Optional[str] = None
    in_udev: bool = False
    vlan: Optional[int] = None
    mac: Optional[str] = None
    routes: Optional[List[Route]] = None
    arp: Optional[Dict[str, int]] = None

    @property
    def tag(self) -> Optional[int]:
        return self.vlan or self.pkey


class OtherLink(NamedTuple):
    """Any other interface that has an address."""

    name: str
    mtu: Optional[int]
    addresses: List[str]


def read_ipoib_links(evidence: Evidence) -> List[Link]:
    names = _ipoib_names(evidence)
    by_index = {evidence.value(f"{NET}/{name}/ifindex"): name for name in names}
    modes = _details(evidence, r"ipoib +pkey +\S+ +mode +(\w+)")
    links = []
    for link in _read_links(evidence, names):
        file = {each: evidence.value(f"{NET}/{link.name}/{each}") for each in ("iflink", "broadcast", "pkey", "mode")}
        parent = by_index.get(file["iflink"], link.name) if file["iflink"] else link.name
        hardware = _twenty_bytes(evidence.value(f"{NET}/{parent}/address"))
        broadcast = _twenty_bytes(file["broadcast"])
        pkey = values.integer(file["pkey"]) or (int(broadcast[16:20], 16) if broadcast else None)
        links.append(
            link._replace(
                guid=f"0x{hardware[-16:]}" if hardware else None,
                parent=None if parent == link.name else parent,
                pkey=pkey & ~MEMBERSHIP_BIT if pkey else None,
                mode=file["mode"] or modes.get(link.name),
                # The kernel asks this bit of the address before it allows connected mode.
                offers_connected=bool(int(hardware[:2], 16) & 0x80) if hardware else None,
            )
        )
    return links


def read_ethernet_links(evidence: Evidence, ports: Sequence[Port]) -> List[Link]:
    """The interface of each Ethernet port, and its VLANs."""
    guids = {netdev_of(port): port.guid for port in ports if port.link_layer == "Ethernet"}
    parents = [name for name in evidence.children(NET) if name in guids] if guids else []
    if not parents:
        return []
    links = [
        link._replace(guid=guids[link.name], mac=_own_mac(evidence, link.name))
        for link in _read_links(evidence, parents)
    ]
    by_index = {evidence.value(f"{NET}/{name}/ifindex") or "": name for name in parents}
    vlans = _vlans(evidence)
    for link in _read_links(evidence, list(vlans)):
        parent = by_index.get(evidence.value(f"{NET}/{link.name}/iflink") or "none", link.name)
        if parent != link.name:
            links.append(link._replace(guid=guids[parent], parent=parent, vlan=vlans[link.name]))
    return links


def netdev_of(port: Port) -> Optional[str]:
    """A RoCE port's first GID belongs to its own interface, also while that is down."""
    return port.gids[0].netdev if port.gids and port.gids[0].slot == 0 else None


def read_other_links(evidence: Evidence, links: Sequence[Link]) -> List[OtherLink]:
    known = {link.name for link in links}
    return [
        OtherLink(name, values.integer(evidence.value(f"{NET}/{name}/mtu")), addresses)
        for name, addresses in (_addresses(evidence) or {}).items()
        if name not in known
    ]


def _read_links(evidence: Evidence, names: Sequence[str]) -> List[Link]:
    """What all kinds of interface have."""
    if not names:
        return []
    addresses, routes, arp = _addresses(evidence), read_routes(evidence), read_arp_settings(evidence)
    links = []
    for name in names:
        file = {each: evidence.value(f"{NET}/{name}/{each}") for each in ("flags", "mtu", "carrier", "ifindex")}
        flags = values.integer(file["flags"])
        links.append(
            Link(
                name=name,
                mtu=values.integer(file["mtu"]),
                up=None if flags is None else bool(flags & 1),
                carrier={"0": False, "1": True}.get(file["carrier"] or ""),
                addresses=None if addresses is None else addresses.get(name, []),
                master=evidence.links.get(f"{NET}/{name}/master"),
                in_udev=bool(evidence.value(f"{_UDEV}/n{file['ifindex']}")),
                routes=None if routes is None else routes.get(name, []),
                arp=arp.get(name),
            )
        )
    return links


def _details(evidence: Evidence, pattern: str) -> Dict[str, str]:
    """By interface, what the pattern's group finds in its line of `ip -d link`."""
    output = evidence.output("ip-links")
    return dict(re.findall(rf"(?m)^[0-9]+: ([^\s@:]+).* {pattern}", output.stdout if output else ""))


def _vlans(evidence: Evidence) -> Dict[str, int]:
    """Where `ip` was not asked, the usual names must do."""
    found = _details(evidence, r"vlan protocol 802\.1Q id ([0-9]{1,4})")
    if not evidence.output("ip-links"):
        found = dict(re.findall(r"(?m)^(.+\.([0-9]{1,4}))$", "\n".join(evidence.children(NET))))
    return {name: int(number) for name, number in found.items()}


def _own_mac(evidence: Evidence, name: str) -> Optional[str]:
    mac = evidence.value(f"{NET}/{name}/address") or ""
    is_permanent = evidence.value(f"{NET}/{name}/addr_assign_type") == _PERMANENT
    return mac if is_permanent and re.fullmatch("([0-9a-f]{2}:){5}[0-9a-f]{2}", mac) else None


def _ipoib_names(evidence: Evidence) -> List[str]:
    return [name for name in evidence.children(NET) if evidence.value(f"{NET}/{name}/type") == _INFINIBAND]


def _twenty_bytes(text: Optional[str]) -> Optional[str]:
    return text.replace(":", "") if text and re.fullmatch("([0-9a-f]{2}:){19}[0-9a-f]{2}", text) else None


def _addresses(evidence: Evidence) -> Optional[Dict[str, List[str]]]:
    output = evidence.output("ip-addresses")
    if output is None or not output.ok:
        return None
    found: Dict[str, List[str]] = {}
    for name, text in re.findall(r"(?m)^[0-9]+: (\S+) +inet6? (\S+/[0-9]+) .*scope (?:global|site)", output.stdout):
        try:
            address = ipaddress.ip_interface(text)
        except ValueError:
            continue
        found.setdefault(name, []).append(str(address))
    return found
