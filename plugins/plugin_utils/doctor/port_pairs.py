"""Compares the ports at the two ends of a connection that failed, though each is sound by itself."""

import ipaddress
from collections.abc import Iterator

from ...module_utils.base.finding import WHOLE_HOST, Finding
from ...module_utils.devices.ports import MEMBERSHIP_BIT, Port
from ...module_utils.subjects.ipoib.api import IPOIB_FACTS
from ..core.cluster import Host

_ROCE_MTUS = (4096, 2048, 1024, 512, 256)
# The most that the headers of a RoCE v2 packet add.
_ROCE_HEADERS = 96


def addresses_of(host: Host) -> Iterator[str]:
    facts = IPOIB_FACTS.of(host.survey)
    for addresses in (*(link.addresses for link in facts.links), *(link.addresses for link in facts.other_links)):
        yield from (address.partition("/")[0] for address in addresses or ())
    for gid in (gid.gid for port in host.survey.ports for gid in port.gids or ()):
        if gid.startswith("0000:0000:0000:0000:0000:ffff:"):
            yield str(ipaddress.IPv6Address(gid).ipv4_mapped)


def why_apart(host: Host, subject: str, peer: Host) -> Finding | None:
    """Only if none of the peer's ports could talk to the one that failed, since the log does not name the peer's."""
    own = [port for port, _, _ in host.wanted_ports if port.is_active and subject in (WHOLE_HOST, port.name)]
    for port in own:
        theirs = [other for other, _, _ in peer.wanted_ports if other.is_active and other.link_layer == port.link_layer]
        if theirs and port.is_infiniband and all(_shares_no_partition(port, other) for other in theirs):
            here, there = (" ".join(each.pkeys or ()) for each in (port, theirs[0]))
            seen = f"the port has the P_Keys {here}, and {peer.name} has {there}"
            fix = "put both hosts into one partition in rdma_partitions, one of them as a full member, and provision"
            return Finding("pkey-missing", port.name, seen, f"a partition in common with {peer.name}", fix)
        mtu, mtus = _roce_mtu(host, port), {_roce_mtu(peer, other) for other in theirs}
        if mtu and mtus and None not in mtus and mtu not in mtus:
            seen = f"the port's RoCE MTU is {mtu}, and that of {peer.name} is {max(filter(None, mtus))}"
            fix = "give the interfaces of both hosts, and the switches between them, the same MTU"
            return Finding("mtu-mismatch", port.name, seen, "one MTU at both ends", fix)
    return None


def _shares_no_partition(port: Port, other: Port) -> bool:
    if not port.pkeys or not other.pkeys:
        return False
    pairs = ((int(own, 16), int(theirs, 16)) for own in port.pkeys for theirs in other.pkeys)
    # Two limited members may not talk to each other.
    return not any((own ^ theirs) & ~MEMBERSHIP_BIT == 0 and (own | theirs) & MEMBERSHIP_BIT for own, theirs in pairs)


def _roce_mtu(host: Host, port: Port) -> int | None:
    netdevs = {gid.netdev for gid in port.gids or () if not port.is_infiniband}
    links = IPOIB_FACTS.of(host.survey).other_links
    mtu = min((link.mtu for link in links if link.name in netdevs and link.mtu), default=0)
    return next((each for each in _ROCE_MTUS if each + _ROCE_HEADERS <= mtu), None)
