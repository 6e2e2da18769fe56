"""One interface as Linkup configures it. Its file records it in a comment, which later runs read."""

import ipaddress
import re
from typing import List, NamedTuple, Optional

from ..base.files import MANAGED
from ..devices.ports import MEMBERSHIP_BIT, Port

STAMP = "# linkup-ipoib"
FORMAT = 1
DATAGRAM = "datagram"
CONNECTED = "connected"
HEADER_BYTES = 4
LARGEST_MTU = {DATAGRAM: 4092, CONNECTED: 65520}
LONGEST_NAME = 15
NAME = "[A-Za-z0-9_][A-Za-z0-9_.-]{0,14}"

_SLOT = "[0-9a-f:.]{1,20}/[0-9]{1,3}"
_RECORD = re.compile(
    rf"^{STAMP} format={FORMAT} manager=([a-z]+) guid=(0x[0-9a-f]{{16}}) pkey=(0x[0-7][0-9a-f]{{3}}|-) name=({NAME})"
    rf" parent=({NAME}) mode=(datagram|connected) mtu=([0-9]{{1,5}}|-) addresses=([0-9a-f.:/,]*)"
    rf"(?: slot=({_SLOT}))?(?:\s|$)",
    re.MULTILINE,
)


class Interface(NamedTuple):
    """`pkey` is None for the port's own interface, the parent, and then `parent` is its own name.

    `slot` finds the port again once its card is replaced. The first release wrote none."""

    backend: str
    guid: str
    pkey: Optional[int]
    name: str
    parent: str
    mode: str
    mtu: Optional[int]
    addresses: List[str]
    slot: Optional[str] = None

    @property
    def is_child(self) -> bool:
        return self.pkey is not None

    @property
    def key(self) -> str:
        """As the kernel spells a child's key: always with the membership bit."""
        return f"{(self.pkey or 0) | MEMBERSHIP_BIT:04x}"

    @property
    def identity(self) -> str:
        """Names its files. A parent's sorts before its children's."""
        return self.guid[2:] + (f"-{self.key}" if self.is_child else "")

    @property
    def guid_bytes(self) -> str:
        """The end of its hardware address, and the only part of that which never changes."""
        return ":".join(re.findall("..", self.guid[2:]))

    def addresses_of(self, version: int) -> List[str]:
        return [address for address in self.addresses if (":" in address) == (version == 6)]

    def file(self, *lines: str) -> str:
        stamp = (
            f"{STAMP} format={FORMAT} manager={self.backend} guid={self.guid}"
            f" pkey={format(self.pkey, '#06x') if self.pkey else '-'} name={self.name} parent={self.parent}"
            f" mode={self.mode} mtu={self.mtu or '-'} addresses={','.join(self.addresses)}"
        )
        return managed_file(f"{stamp} slot={self.slot}" if self.slot else stamp, *lines)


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
    found = re.search(f"^{STAMP} format=([0-9]{{1,9}})", text, re.MULTILINE)
    return found is not None and int(found.group(1)) > FORMAT


def recorded_in(text: str) -> Optional[Interface]:
    found = _RECORD.search(text)
    if not found:
        return None
    backend, guid, pkey, name, parent, mode, mtu, listed, slot = found.groups()
    try:
        addresses = [str(ipaddress.ip_interface(address)) for address in listed.split(",") if address]
    except ValueError:
        return None
    key = None if pkey == "-" else int(pkey, 16)
    return Interface(backend, guid, key, name, parent, mode, None if mtu == "-" else int(mtu), addresses, slot)
