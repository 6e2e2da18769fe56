"""Compares a card's links after a restart with those that it had before."""

import time
from typing import Dict, List, Mapping, Optional, Sequence

from ..base.finding import Finding
from ..devices.adapters import live_adapters
from ..devices.ports import Port
from ..devices.selection import PortRequest, is_excluded, lists_ports, wanted_ports
from .journal import Link

_POLL_SECONDS = 0.25


def links_of(ports: Sequence[Port], pci: str) -> List[Link]:
    return [
        Link(port.connector, port.link_layer, port.is_active) for port in ports if port.card == pci and port.has_link
    ]


def lost_link(ports: Sequence[Port], pci: str, before: Sequence[Link]) -> Optional[Finding]:
    """Reports a link that has not come back. A port that now speaks the other protocol need not have one."""
    now = {port.connector: port for port in ports if port.card == pci}
    for link in before:
        port = now.get(link.connector)
        if port and (port.link_layer != link.link_layer or (port.is_active if link.active else port.has_link)):
            continue
        was = "was ACTIVE" if link.active else "had a link"
        if port is None:
            state, fix = "is gone", f"read the driver's error: dmesg | grep {pci}"
        elif port.has_link:
            state, fix = f"stays {port.state}", "check that a subnet manager is alive (sminfo), and read its log"
        else:
            state = f"is DOWN on firmware {port.firmware}"
            fix = "check the cable and the interface; if the firmware is new, pin the old version and allow a downgrade"
        seen = f"port {link.connector} {was} before the card was restarted, and {state}"
        return Finding("activation-lost-link", pci, seen, "the link that it had", fix)
    return None


def await_links(before: Mapping[str, Sequence[Link]], requests: Sequence[PortRequest], seconds: float) -> List[Finding]:
    """Waits for the links that these cards had, and for those that the requests ask for. Reports only the first."""
    deadline = time.monotonic() + seconds
    while True:
        ports = live_adapters().ports
        by_card: Dict[str, List[Port]] = {pci: [port for port in ports if port.card == pci] for pci in before}
        lost = [finding for finding in (lost_link(ports, pci, links) for pci, links in before.items()) if finding]
        if time.monotonic() >= deadline or (not lost and all(is_linked(own, requests) for own in by_card.values())):
            return lost
        time.sleep(_POLL_SECONDS)


def is_linked(own: Sequence[Port], requests: Sequence[PortRequest]) -> bool:
    """Whether each of a card's ports that should have a link has one. Without requests, any one port will do."""
    if not own:
        return False
    if lists_ports(requests):
        return all(wanted.port.has_link for wanted in wanted_ports(own, requests))
    return any(port.has_link for port in own) or all(is_excluded(port, requests) for port in own)
