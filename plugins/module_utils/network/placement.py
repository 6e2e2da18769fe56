"""Finds the ports on which an address may go, and where Linkup has put it before."""

from typing import List, Sequence

from ..devices.ports import Port
from ..devices.selection import Match, PortRequest, is_excluded, lists_ports, matching, request_for
from .facts import NetworkFacts
from .interface import Interface, host_part


def fitting_ports(match: Match, ports: Sequence[Port], wanted: Sequence[PortRequest]) -> List[Port]:
    if any(match):
        return matching(match, ports, wanted)
    allowed = (port for port in ports if not is_excluded(port, wanted))
    return [port for port in allowed if request_for(port, wanted) or not lists_ports(wanted)]


def records_with(addresses: Sequence[str], facts: NetworkFacts) -> List[Interface]:
    """The interfaces to which Linkup has given any of these addresses."""
    ips = set(map(host_part, addresses))
    return [each for each in facts.recorded if not ips.isdisjoint(map(host_part, each.addresses))]
