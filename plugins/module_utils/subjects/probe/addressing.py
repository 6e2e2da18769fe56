"""Chooses how a port is addressed, from the tables that verbs shows."""

import socket
from typing import Iterable, List, NamedTuple, Optional, Sequence, Tuple

from ...base.finding import WARNING
from .failures import failure

INFINIBAND, ROCE_V1, ROCE_V2, IWARP = "InfiniBand", "RoCE v1", "RoCE v2", "iWARP"
FULL_MEMBER = 0x8000

_IPV4 = bytes(10) + b"\xff\xff"
_IPV4_LINK_LOCAL = _IPV4 + bytes((169, 254))
_IPV6_LINK_LOCAL = b"\xfe\x80"


class Gid(NamedTuple):
    slot: int
    raw: bytes
    is_v2: bool = False

    @property
    def text(self) -> str:
        return socket.inet_ntop(socket.AF_INET6, self.raw)


class Address(NamedTuple):
    """`mtu` is in bytes. `global_route` says that packets must carry the GID. `traffic_class` is the ToS."""

    transport: str
    mtu: int
    gid: str = "::"
    gid_index: int = 0
    lid: int = 0
    global_route: bool = False
    traffic_class: int = 0


class RoceChoice(NamedTuple):
    """How a RoCE port is to send: from a GID in `network`, by preference that of one of the `addresses`."""

    network: Optional[str] = None
    addresses: Sequence[str] = ()
    traffic_class: int = 0


def choose_roce_gid(table: Iterable[Gid], network: Optional[str] = None, addresses: Sequence[str] = ()) -> Gid:
    """RoCE v2 with a routable address, IPv4 before IPv6. A card that knows only v1 needs no address."""
    if addresses:
        ranks = {_as_gid(address): rank for rank, address in enumerate(addresses)}
        table = sorted(table, key=lambda gid: ranks.get(gid.raw, len(addresses)))
        if not network and table and table[0].raw in ranks:
            return max((gid for gid in table if gid.raw == table[0].raw), key=lambda gid: gid.is_v2)
    if network:
        return _gid_in(table, network)
    entries = []
    for gid in table:
        if gid.is_v2 and gid.raw.startswith(_IPV4) and not gid.raw.startswith(_IPV4_LINK_LOCAL):
            return gid
        entries.append(gid)
    version_2 = [gid for gid in entries if gid.is_v2]
    usable = [gid for gid in version_2 if not gid.raw.startswith((_IPV4, _IPV6_LINK_LOCAL))] if version_2 else entries
    if not usable:
        seen = "the GID table " + ("holds only link-local addresses" if entries else "is empty")
        fix = "give the port's network interface an IP address; 'rdma link' names the interface"
        raise failure("roce-gid-unusable", seen, "a RoCE v2 GID with a routable address", fix)
    return usable[0]


def _as_gid(address: str) -> bytes:
    return socket.inet_pton(socket.AF_INET6, address) if ":" in address else _IPV4 + socket.inet_aton(address)


def _gid_in(table: Iterable[Gid], network: str) -> Gid:
    first, _, length = network.partition("/")
    host_bits = (128 if ":" in first else 32) - int(length)
    prefix = int.from_bytes(_as_gid(first), "big") >> host_bits
    inside = [gid for gid in table if int.from_bytes(gid.raw, "big") >> host_bits == prefix]
    if not inside:
        fix = "give the port's interface or VLAN an address in that network, or correct network in rdma_ports"
        raise failure("roce-gid-unusable", f"the port has no GID in {network}", "a RoCE v2 GID in that network", fix)
    return max(inside, key=lambda gid: gid.is_v2)


def member_of(table: List[int]) -> List[Tuple[int, int]]:
    """The index and key of each slot that is in use."""
    return [(index, key) for index, key in enumerate(table) if key & ~FULL_MEMBER]


def choose_pkey(table: List[int], partition: Optional[int] = None) -> Tuple[int, int]:
    """The index and key to use in this partition, or with None to talk to itself. Index 0 need not be either."""
    keys = member_of(table)
    if partition is not None:
        keys = [(index, key) for index, key in keys if key | FULL_MEMBER == partition | FULL_MEMBER]
    if not keys:
        seen = "the port is in no partition" if partition is None else f"the port is not in {partition:#06x}"
        raise failure("pkey-missing", seen, "a P_Key", "add the port to the subnet manager's partitions")
    index, key = max(keys, key=lambda entry: entry[1] & FULL_MEMBER)
    if partition is None and not key & FULL_MEMBER:
        raise failure(
            "probe-needs-peer",
            "the port is only a limited member of its partitions, so it may not talk to itself",
            "bytes moved through the port",
            "run linkup.rdma.validate with a full member in the run, and without rdma_probe_level: quick",
            WARNING,
        )
    return index, key
