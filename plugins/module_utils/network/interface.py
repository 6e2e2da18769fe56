"""One interface as Linkup configures it. Its file records it in a comment, which later runs read."""

import ipaddress
import re
from typing import List, NamedTuple, Optional, Tuple

from ..base.files import MANAGED
from ..devices.ports import MEMBERSHIP_BIT, Port

# The subjects that have interfaces. Each has files of its own.
IPOIB = "ipoib"
ROCE = "roce"

STAMP = "# linkup-"
FORMAT = 1
DATAGRAM = "datagram"
CONNECTED = "connected"
ETHERNET = "ethernet"
ETHERNET_MTU = 1500
HEADER_BYTES = 4
LARGEST_MTU = {DATAGRAM: 4092, CONNECTED: 65520}
LONGEST_NAME = 15
NAME = "[A-Za-z0-9_][A-Za-z0-9_.-]{0,14}"

_SLOT = "[0-9a-f:.]{1,20}/[0-9]{1,3}"
_ADDRESSES = "[0-9a-f.:/,]*"
_RECORD = re.compile(
    rf"^{STAMP}[a-z]+ format={FORMAT} manager=([a-z]+) guid=(0x[0-9a-f]{{16}})"
    r" (?:pkey=(?:(0x[0-7][0-9a-f]{3})|-)|vlan=(?:([0-9]{1,4})|-))"
    rf" name=({NAME}) parent=({NAME}) mode=({DATAGRAM}|{CONNECTED}|{ETHERNET}) mtu=([0-9]{{1,5}}|-)"
    rf" addresses=({_ADDRESSES})(?: slot=({_SLOT}))?"
    rf"(?: table=([0-9]{{1,5}}) gateways=({_ADDRESSES}) routes=({_ADDRESSES}))?(?:\s|$)",
    re.MULTILINE,
)


class Interface(NamedTuple):
    """A child has a `pkey` or a `vlan`. The port's own interface, the parent, has neither, and is its own `parent`.

    `slot` finds the port again once its card is replaced. The first release wrote none.
    One with a `table` has its own routes and ARP settings. The whole host reaches its `routes` through it.
    """

    backend: str
    guid: str
    pkey: Optional[int]
    name: str
    parent: str
    mode: str
    mtu: Optional[int]
    addresses: List[str]
    slot: Optional[str] = None
    vlan: Optional[int] = None
    table: Optional[int] = None
    gateways: Tuple[str, ...] = ()
    routes: Tuple[str, ...] = ()

    @property
    def is_ethernet(self) -> bool:
        return self.mode == ETHERNET

    @property
    def subject(self) -> str:
        return ROCE if self.is_ethernet else IPOIB

    @property
    def tag(self) -> Optional[int]:
        """What tells the children of one parent apart."""
        return self.vlan or self.pkey

    @property
    def is_child(self) -> bool:
        return self.tag is not None

    @property
    def key(self) -> str:
        """A child's tag as it stands in its name. The kernel spells a P_Key with the membership bit."""
        return str(self.vlan) if self.vlan else f"{(self.pkey or 0) | MEMBERSHIP_BIT:04x}"

    @property
    def identity(self) -> str:
        """Names its files. A parent's sorts before its children's."""
        return self.guid[2:] + (f"-{self.key}" if self.is_child else "")

    @property
    def file_name(self) -> str:
        return f"linkup-{self.subject}-{self.identity}"

    @property
    def guid_bytes(self) -> str:
        """The end of its hardware address, and the only part of that which never changes."""
        return ":".join(re.findall("..", self.guid[2:]))

    def addresses_of(self, version: int) -> List[str]:
        return [address for address in self.addresses if (":" in address) == (version == 6)]

    def file(self, *lines: str) -> str:
        """The text of its main file, which has its record."""
        pkey = format(self.pkey, "#06x") if self.pkey else "-"
        words = [
            f"{STAMP}{self.subject} format={FORMAT} manager={self.backend} guid={self.guid}",
            f"vlan={self.vlan or '-'}" if self.is_ethernet else f"pkey={pkey}",
            f"name={self.name} parent={self.parent} mode={self.mode} mtu={self.mtu or '-'}",
            f"addresses={','.join(self.addresses)}",
            f"slot={self.slot}" if self.slot else "",
            f"table={self.table} gateways={','.join(self.gateways)} routes={','.join(self.routes)}"
            if self.table
            else "",
        ]
        return managed_file(" ".join(filter(None, words)), *lines)

    def further_file(self, *lines: str) -> str:
        """The text of another of its files, whose name does not show that it is Linkup's."""
        return managed_file(STAMP + self.subject, *lines)


def host_part(address: str) -> str:
    return address.partition("/")[0]


def slot_of(port: Port) -> Optional[str]:
    slot = f"{port.pci}/{port.port}"
    return slot if re.fullmatch(_SLOT, slot) else None


def managed_file(*lines: str) -> str:
    """Joins the lines under Linkup's header. Empty ones are dropped, so a setting can be `line if needed else ""`."""
    return "".join(f"{line}\n" for line in (MANAGED, *lines) if line)


def is_newer(text: str) -> bool:
    """Whether a later release wrote this file, with a record that this one cannot read."""
    found = re.search(f"^{STAMP}[a-z]+ format=([0-9]{{1,9}})", text, re.MULTILINE)
    return found is not None and int(found.group(1)) > FORMAT


def recorded_in(text: str) -> Optional[Interface]:
    found = _RECORD.search(text)
    if not found:
        return None
    backend, guid, pkey, vlan, name, parent, mode, mtu, addresses, slot, table, gateways, routes = found.groups("")
    try:
        return Interface(
            backend=backend,
            guid=guid,
            pkey=int(pkey, 16) if pkey else None,
            name=name,
            parent=parent,
            mode=mode,
            mtu=None if mtu == "-" else int(mtu),
            addresses=[str(ipaddress.ip_interface(each)) for each in addresses.split(",") if each],
            slot=slot or None,
            vlan=int(vlan) if vlan else None,
            table=int(table) if table else None,
            gateways=tuple(str(ipaddress.ip_address(each)) for each in gateways.split(",") if each),
            routes=tuple(str(ipaddress.ip_network(each, False)) for each in routes.split(",") if each),
        )
    except ValueError:
        return None
