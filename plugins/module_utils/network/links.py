"""Reads the network interfaces as the kernel has them now."""

import ipaddress
import re
from typing import Dict, List, NamedTuple, Optional

from ..devices.ports import MEMBERSHIP_BIT
from ..evidence import values
from ..evidence.evidence import Evidence
from ..evidence.rows import Command, Links, Texts

TOPIC = "ipoib"
NET = "/sys/class/net"
_UDEV = "/run/udev/data"
_INFINIBAND = "32"
_FILES = ("type", "address", "broadcast", "ifindex", "iflink", "mtu", "flags", "carrier", "mode", "pkey")

ROWS = (
    Texts(tuple(f"{NET}/*/{name}" for name in _FILES)),
    Links((f"{NET}/*/master",)),
    Texts((f"{_UDEV}/n*",), lines="^E:ID_PATH="),
    Command("ip-addresses", ("ip",), ("-o", "address", "show"), lines="scope (global|site)"),
    # A child that was made by netlink has no mode, pkey or parent file.
    Command("ip-links", ("ip",), ("-d", "-o", "link", "show"), topic=TOPIC, lines="ipoib +pkey"),
)


class Link(NamedTuple):
    """An IPoIB interface. `guid` is its port's, also for a child with an address of its own.

    `pkey` is without the membership bit. `in_udev` says that udev knows the card behind it.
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


class OtherLink(NamedTuple):
    """Any other interface that has an address."""

    name: str
    mtu: Optional[int]
    addresses: List[str]


def read_links(evidence: Evidence) -> List[Link]:
    names = _ipoib_names(evidence)
    by_index = {evidence.value(f"{NET}/{name}/ifindex"): name for name in names}
    addresses = _addresses(evidence)
    details = evidence.output("ip-links")
    modes = dict(
        re.findall(r"(?m)^[0-9]+: ([^\s@:]+).* ipoib +pkey +\S+ +mode +(\w+)", details.stdout if details else "")
    )
    links = []
    for name in names:
        file = {each: evidence.value(f"{NET}/{name}/{each}") for each in _FILES}
        parent = by_index.get(file["iflink"], name) if file["iflink"] else name
        hardware = _twenty_bytes(evidence.value(f"{NET}/{parent}/address"))
        broadcast = _twenty_bytes(file["broadcast"])
        pkey = values.integer(file["pkey"]) or (int(broadcast[16:20], 16) if broadcast else None)
        flags = values.integer(file["flags"])
        links.append(
            Link(
                name=name,
                guid=f"0x{hardware[-16:]}" if hardware else None,
                parent=None if parent == name else parent,
                pkey=pkey & ~MEMBERSHIP_BIT if pkey else None,
                mode=file["mode"] or modes.get(name),
                # The kernel asks this bit of the address before it allows connected mode.
                offers_connected=bool(int(hardware[:2], 16) & 0x80) if hardware else None,
                mtu=values.integer(file["mtu"]),
                up=None if flags is None else bool(flags & 1),
                carrier={"0": False, "1": True}.get(file["carrier"] or ""),
                addresses=None if addresses is None else addresses.get(name, []),
                master=evidence.links.get(f"{NET}/{name}/master"),
                in_udev=bool(evidence.value(f"{_UDEV}/n{file['ifindex']}")),
            )
        )
    return links


def read_other_links(evidence: Evidence) -> List[OtherLink]:
    ipoib = set(_ipoib_names(evidence))
    return [
        OtherLink(name, values.integer(evidence.value(f"{NET}/{name}/mtu")), addresses)
        for name, addresses in (_addresses(evidence) or {}).items()
        if name not in ipoib
    ]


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
