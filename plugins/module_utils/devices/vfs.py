"""The virtual functions that rdma_ports asks for, and the GUID or MAC of each."""

import hashlib
from typing import Iterable, List, NamedTuple, Sequence

from .ports import Port
from .selection import PortRequest, VfOptions, vf_request_for

_LOCALLY_ADMINISTERED = 0x02


class WantedVfs(NamedTuple):
    """The VFs of the physical function `pci`, which has this `port`. `host` is the host's name in the inventory."""

    host: str
    pci: str
    port: Port
    number: int
    options: VfOptions

    def guid(self, index: int) -> str:
        """A VF's node and port GUID. It depends on no card, so it is known before the VF exists and outlasts a swap."""
        return f"0x{_LOCALLY_ADMINISTERED:02x}{self._digest()[:6].hex()}{index:02x}"

    def guids(self) -> List[str]:
        start = self.guid(0)[:-2]
        return [f"{start}{index:02x}" for index in range(self.number)]

    def mac(self, index: int) -> str:
        first, *rest = self._digest()[:5]
        return _with_colons([first & 0xFC | _LOCALLY_ADMINISTERED, *rest, index])

    def identity(self, index: int) -> str:
        """The GUID or the MAC, whichever the port's mode needs, as `ip` writes it."""
        return _with_colons(bytes.fromhex(self.guid(index)[2:])) if self.port.is_infiniband else self.mac(index)

    def _digest(self) -> bytes:
        # Partitions and guests are configured with the result, so this must never change.
        return hashlib.sha256("\n".join((self.host, self.pci, self.options.salt)).encode()).digest()


def wanted_vfs(host: str, ports: Sequence[Port], requests: Sequence[PortRequest]) -> List[WantedVfs]:
    """One for each physical function whose entry has `vfs`, even if that is 0. Each member of a bond has its own."""
    if all(request.vfs is None for request in requests):
        return []
    wanted = {}
    for port in (each for own in ports for each in list(map(own.as_member, own.members or ())) or [own]):
        request = vf_request_for(port, requests)
        if request and port.pci:
            wanted[port.pci] = WantedVfs(host, port.pci, port, request.vfs or 0, request.vf_options)
    return list(wanted.values())


def _with_colons(octets: Iterable[int]) -> str:
    return ":".join(f"{octet:02x}" for octet in octets)
